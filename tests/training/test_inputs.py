import json
from functools import partial

from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import claim
from pairedrl.topics.choice import TopicChoice
from pairedrl.training.inputs import GoldInput, training_topics
from tests.builders import marked, plan_training, tiny_settings


def write(file, clusters, **fields):
    documents = [marked(f"{file.stem}{at}", "A [fire] and a [fire].", **fields) for at in range(len(clusters))]
    for document, cluster in zip(documents, clusters, strict=True):
        document["mentions"] = [each | {"cluster": cluster} for each in document["mentions"]]
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(json.dumps(each) + "\n" for each in documents))


def test_a_corpus_without_gold_topics_does_not_take_them_from_another(tmp_path, tiny_encoder):
    folder = tmp_path / "train"
    write(folder / "across.jsonl", ["x", "x"], gold_topic="t")
    assert training_topics("auto", GoldInput.open(str(folder))).reasons == ["gold_topic, since every document has one"]
    write(folder / "within.jsonl", ["y", "z"])
    write(folder / "loose.jsonl", ["w", "w"])
    job = plan_training(tiny_settings(tiny_encoder), tmp_path / "model", train=folder)
    assert job.train_topics.reasons == [
        "gold_topic in across.jsonl, since every document has one",
        "predict in loose.jsonl, since the document 'loose0' has no `gold_topic`",
        "document in within.jsonl, since no cluster crosses documents",
    ]
    job.prepare(Executor())
    stored = ((job.work / name).read_table() for name in job.work.files() if name.startswith("segments-"))
    expected = [*["gold_topic t"] * 2, "all", "all", "document within0", "document within1"]
    assert expected in [table.sort_by("doc_id")["topic_id"].to_pylist() for table in stored]


def test_files_that_a_cluster_ties_together_are_one_corpus_and_modes_share_no_topic(tmp_path):
    write(tmp_path / "a.jsonl", ["x", "x"], gold_topic="1")
    write(tmp_path / "b.jsonl", ["y"], gold_topic="2", topic="1")
    write(tmp_path / "c.jsonl", ["y"], topic="1")
    topics = training_topics("auto", GoldInput.open(str(tmp_path))).choice.fixed
    assert topics["a0"] == topics["a1"] != topics["b0"] == topics["c0"]


def test_a_training_that_began_with_one_choice_for_all_corpora_keeps_it(tmp_path, tiny_encoder):
    write(tmp_path / "train/across.jsonl", ["x", "x"], gold_topic="t")
    write(tmp_path / "train/within.jsonl", ["y", "z"])
    plan = partial(plan_training, tiny_settings(tiny_encoder), tmp_path / "model", train=tmp_path / "train")
    job = plan()
    claim(job.folder.location)
    job.folder.record.write_json(job.record)
    assert plan().train_topics.mixed
    job.folder.record.write_json({key: value for key, value in job.record.items() if "each corpus" not in key})
    assert plan().train_topics.choice == TopicChoice("predict")
