"""What each corpus teaches, and what it is silent on."""

import random
from collections import Counter

import pytest

from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.mentions.reader.folder import CorpusSettings, ReaderSettings
from pairedrl.model.reader_arrays import ENTITY, EVENT, PHRASE
from pairedrl.schema import Document, Mention
from pairedrl.training.reader.conventions import UNKNOWN, type_of
from pairedrl.training.reader.lessons import mark, mark_all
from pairedrl.training.reader.schedule import Course, plan_epochs
from pairedrl.training.reader.variations import excerpt
from pairedrl.vocabulary import TYPES
from tests.builders import marked
from tests.mentions.reader.texts import tokenizer


def course_of(text, copies=12, fields=(), **settings):
    documents = [Document(**marked(f"d{number}", text, **dict(fields))) for number in range(copies)]
    return Course(documents, CorpusSettings(train="train", **settings), tokenizer())


def targets(course, output):
    lesson = course.lessons[0]
    return dict(zip(lesson.layout.forms, lesson.anchors[:, output].tolist(), strict=True))


def test_what_a_corpus_never_marks_is_unknown_and_not_negative():
    course = course_of("{Ames} sold {his farm} and {Bell's barn}, and {he} left.")
    assert course.conventions.unmarked == {"his", "possessors"}
    taught = targets(course, PHRASE)
    assert [taught[word] for word in ("his", "Bell", "he", "farm", "sold")] == [UNKNOWN, UNKNOWN, 1, 1, 0]
    assert targets(course, EVENT)["sold"] == targets(course, ENTITY)["farm"] == UNKNOWN


def test_a_pronoun_that_is_sometimes_no_mention_is_negative_where_the_corpus_marks_others():
    course = course_of("{It} [sank] although it [rained].")
    assert course.conventions.unmarked == set()
    assert [targets(course, ENTITY)[word] for word in ("It", "it")] == [1, 0]
    assert [targets(course, EVENT)[word] for word in ("It", "sank")] == [0, 1]


@pytest.mark.parametrize("how", [{"fields": {"annotated": [[0, 10]]}}, {"complete": False}])
def test_words_outside_the_annotation_teach_only_where_they_are_marked(how):
    taught = targets(course_of("{Ames} [left]. Bell met {Cole}.", **how), ENTITY)
    assert [taught[word] for word in ("Ames", "Bell", "Cole")] == [1, UNKNOWN, 1]
    assert taught["left"] == (UNKNOWN if "complete" in how else 0)


def test_extents_are_taught_only_for_the_chosen_kinds():
    [lesson] = course_of("{The old man} [checked in].", copies=1, extents=["event"]).lessons
    assert lesson.reaches.tolist() == [[UNKNOWN, UNKNOWN], [0, 1]]


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("entity", "HUMAN_PART_PER", "person"),
        ("entity", "ORG", "organization"),
        ("entity", "LOC_FAC", "place"),
        ("entity", "TIME_OF_THE_DAY", "time"),
        ("entity", "NON_HUMAN_PART", "other"),
        ("entity", "HUMAN_PART_GENERIC", None),
        ("entity", None, None),
        ("event", "NEG_ACTION_REPORTING", "speech"),
        ("event", "ACTION_STATE", "other"),
    ],
)
def test_types_of_the_corpora(kind, name, expected):
    place = type_of(Mention(id="m", kind=kind, start=0, end=1, type=name))
    assert place == (TYPES[kind].index(expected) if expected else UNKNOWN)


def test_a_fraction_of_a_corpus_goes_through_all_of_it_over_the_epochs():
    half, twice = course_of("{Ames} left.", passes=0.5), course_of("{Bell} came.", passes=2)
    settings = ReaderSettings(corpora={"any": half.settings}, epochs=2, batch_subwords=10, recased=0)
    epochs = plan_epochs([half, twice], settings)
    read = Counter(id(lesson) for steps in epochs for step in steps for group in step for lesson in group)
    assert {read[id(each)] for each in half.lessons} == {1} and {read[id(each)] for each in twice.lessons} == {4}


@pytest.mark.parametrize("seed", range(10))
def test_an_excerpt_keeps_the_words_anchors_and_clusters_of_its_mentions(seed):
    def facts(each):
        rows = zip(each.mentions, each.anchored.words, strict=True)
        return {(each.document.text[one.start : one.end], each.layout.forms[at], one.cluster) for one, at in rows}

    order = random.Random(seed)
    sources = order.sample(mark_all(list(read_documents(DEMO / "train.jsonl")), tokenizer())[0], 1 + seed % 3)
    cut = mark(excerpt(sources, order), tokenizer())
    assert len(cut.mentions) > 1 and facts(cut) <= set().union(*map(facts, sources))
