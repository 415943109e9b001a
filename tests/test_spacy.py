"""The component, in real spaCy."""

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
