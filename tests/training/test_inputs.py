import json

from pairedrl.stages.executor import Executor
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
    [topics] = [each for each in job.work.children() if each.name.startswith("topics-") and is_final(each)]
    assert topics.children()[0].read_table()["topic_id"].to_pylist() == ["t", "t", "all", "all", "within0", "within1"]


def is_final(folder):
    return "t" in folder.children()[0].read_table()["topic_id"].to_pylist()
