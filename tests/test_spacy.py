"""The component, in real spaCy."""

import os
import signal
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc

from pairedrl import PairedRLError, Resolver

HELEN = "Helen Brastow resigned on Tuesday. She said that she would return to teaching."
FIRE = "A fire destroyed a mill. Tom Reed said that he saw the fire at night."


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("pairedrl", config=config)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def groups(doc):
    return {key: [span.text for span in group] for key, group in doc.spans.items()}


def test_the_clusters_are_those_of_resolve_in_spacys_convention(nlp):
    assert groups(nlp(HELEN)) == {"coref_clusters_1": ["Helen Brastow", "She", "she"]}
    found, clusters = groups(nlp(FIRE)), Resolver.load().resolve([FIRE]).clusters
    assert list(found) == ["event_clusters_1", "coref_clusters_1"]
    assert sorted(found.values()) == sorted(
        [one.text for one in each.mentions] for each in clusters if each.mentions[1:]
    )


def test_a_stream_gives_what_single_calls_give(nlp):
    texts = [HELEN, "", " \n", FIRE, HELEN, f"<p class='a'>😀 &amp; {HELEN}</p>", "?"]
    streamed = [groups(doc) for doc in nlp.pipe(texts, batch_size=3)]
    assert streamed == [groups(nlp(text)) for text in texts]
    assert [len(each) for each in streamed] == [1, 0, 0, 2, 1, 1, 0] and streamed[5] == streamed[0]


def test_mentions_take_whole_tokens_and_earlier_clusters_go(nlp):
    first, second = HELEN.split(" She ")
    doc = Doc(nlp.vocab, [first, f"She {second}"], [True, False])
    doc.spans["coref_clusters_7"] = doc.spans["mine"] = [doc[:1]]
    assert groups(nlp(doc)) == {"mine": [first], "coref_clusters_1": [first, f"She {second}"]}
    assert not nlp(Doc(nlp.vocab, [HELEN])).spans


def test_a_saved_pipeline_and_a_saved_doc_keep_their_settings_and_clusters(tmp_path):
    pipeline(kinds=["entity"], prefix="same").to_disk(tmp_path)
    doc = spacy.load(tmp_path)(FIRE)
    assert groups(doc) == {"same_1": ["A fire", "the fire"], "same_2": ["Tom Reed", "he"]}
    assert groups(Doc(spacy.blank("en").vocab).from_bytes(doc.to_bytes())) == groups(doc)


def test_a_model_without_a_reader_works_too():
    docs = pipeline(model="lemma", kinds=["event"]).pipe([FIRE, "", FIRE])
    assert list(map(groups, docs)) == [{"event_clusters_1": ["fire"] * 2}, {}, {"event_clusters_1": ["fire"] * 2}]


@pytest.mark.parametrize(("config", "message"), [({"kinds": ["people"]}, "kinds"), ({"model": "smal"}, "smal")])
def test_bad_settings_are_refused_when_it_is_added(config, message):
    with pytest.raises(PairedRLError, match=message):
        pipeline(**config)


def test_spacy_finds_it_unasked_and_loads_nothing_heavy_until_it_is_added():
    program = """
import sys
sys.modules["torch"] = None  # spaCy would import it, which takes seconds
import spacy
nlp = spacy.blank("en")
print(nlp.has_factory("pairedrl"), "pyarrow" in sys.modules)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.stdout == "True False\n", ended.stderr


def test_a_bad_device_is_refused_when_it_is_added():
    for device, message in {"gpu": "device: give cpu, cuda", "cuda:99": "cannot use the device"}.items():
        with pytest.raises(PairedRLError, match=message):
            pipeline(device=device)


@pytest.fixture(scope="module")
def merging():
    nlp = pipeline()
    names = [{"label": "NAME", "pattern": each} for each in ("Helen Brastow", "on Tuesday", "Tom Reed said")]
    nlp.add_pipe("entity_ruler").add_patterns(names)
    nlp.add_pipe("merge_entities")
    return nlp


def test_a_later_step_that_merges_tokens_leaves_the_mentions_on_their_words(nlp, merging):
    doc = merging(HELEN)
    assert len(doc) < len(nlp(HELEN))
    restored = Doc(doc.vocab).from_bytes(merging(HELEN).to_bytes())
    assert groups(doc) == groups(restored) == groups(merging(HELEN).copy()) == groups(nlp(HELEN))
    assert groups(Doc.from_docs([merging(HELEN)])) == groups(doc)
    assert groups(next(merging.pipe([FIRE])))["coref_clusters_1"] == ["Tom Reed said", "he"]


def test_mentions_follow_a_split_and_a_merge_by_hand_and_spans_of_the_users_do_too(nlp):
    doc = nlp(HELEN)
    cluster = doc.spans["coref_clusters_1"]
    cluster.append(doc.char_span(len(HELEN) - 9, len(HELEN) - 1, label="mine"))
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[1], ["Bra", "stow"], heads=[(doc[1], 0), (doc[1], 0)])
    assert cluster[1].text == "She" and (cluster[-1].text, cluster[-1].label_) == ("teaching", "mine")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[7:11])
    assert [span.text for span in cluster] == ["Helen Brastow", "She said that she", "teaching"]


@pytest.mark.parametrize("handler_first", [False, True])
def test_an_error_handler_gets_the_document_at_fault_and_the_others_go_on(handler_first, monkeypatch):
    """No text makes the reader fail, so the fault is put into it."""
    from pairedrl.mentions.reader.stage import ReaderUse

    def read(self, tables, real=ReaderUse.read):
        if "bad" in tables.documents["text"].to_pylist():
            raise MemoryError
        return real(self, tables)

    monkeypatch.setattr(ReaderUse, "read", read)
    nlp, handled = spacy.blank("en"), []
    steps = [
        lambda: nlp.add_pipe("pairedrl", name="coref"),
        lambda: nlp.set_error_handler(lambda name, _, docs, error: handled.append((name, docs[0].text, len(docs)))),
    ]
    for step in reversed(steps) if handler_first else steps:
        step()
    assert [(doc.text, len(doc.spans)) for doc in nlp.pipe([HELEN, "bad", FIRE])] == [(HELEN, 1), (FIRE, 2)]
    assert nlp("bad").text == "bad" and handled == [("coref", "bad", 1)] * 2
    with pytest.raises(MemoryError):
        list(pipeline().pipe([HELEN, "bad"]))


FORKING = """
import sys
import spacy, torch

torch.set_num_threads(2)
for model in sys.argv[2:]:
    nlp = spacy.blank("en")
    nlp.add_pipe("pairedrl", config={"model": model})
    docs = [nlp(sys.argv[1]), *nlp.pipe([sys.argv[1]] * 3, n_process=2, batch_size=1)]
    print(*{str(dict(doc.spans)) for doc in docs}, len(docs), torch.get_num_threads())
"""


@pytest.mark.parametrize("model", ["small", pytest.param("small-v1", marks=pytest.mark.soak)])
def test_several_processes_work_after_a_call_on_several_threads(model):
    command = [sys.executable, "-c", FORKING, HELEN, model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            printed = process.communicate(timeout=120)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert printed == "{'coref_clusters_1': [Helen Brastow, She, she]} 4 2\n"
