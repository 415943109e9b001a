import random

import pytest

from benchmarks.boilerplate import CHANGING, LONG, SHORT, Addition
from pairedrl.documents import parts
from tests.documents.boilerplate.news import ON_THE_FLOOD, STORIES

TEXTS = list(STORIES.values())
WIRE = f"{ON_THE_FLOOD[0]} {ON_THE_FLOOD[1]}"
WIRE_SENTENCES = WIRE.replace(". ", ".\n").split("\n")


def added(texts, text, header=False, separator="\n\n"):
    fillings = (Addition(text, slice(None)).filled(number) for number in range(len(texts)))
    return [separator.join([each, own] if header else [own, each]) for own, each in zip(texts, fillings, strict=True)]


@pytest.mark.parametrize("separator", ["\n\n", "\r\n", " "])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        SHORT,
        CHANGING,
        "© 2019 Moorland Gazette",
        "Home | Sport | Weather | Puzzles | Contact us",
        "Reporting by {name}; editing by the night desk.",
        "The Moorland Gazette\nBy {name}\n{date}\nShare this article",
    ],
)
def test_a_header_or_footer_goes_and_leaves_the_story_as_it_was(stories, text, header, separator):
    assert stories(added(TEXTS, text, header, separator)) == TEXTS


def test_a_footer_longer_than_its_story_is_parted_from_a_sentence_that_has_no_full_stop(stories):
    texts = [text.removesuffix(".") for text in TEXTS]
    assert stories(added(texts, LONG, separator=" ")) == texts


def test_two_outlets_each_on_three_articles_and_a_header_on_all(stories):
    assert stories(added(added(TEXTS[:3], LONG) + added(TEXTS[3:], SHORT), CHANGING, header=True)) == TEXTS


def test_a_paragraph_in_the_middle_goes(stories):
    paragraph = "Sign up for our free morning briefing, and get the best of our reporting sent to you every day."
    left = stories([text.replace(". ", f". {paragraph} ", 1) for text in TEXTS])
    assert left == [text.replace(". ", ".\n", 1) for text in TEXTS]


@pytest.mark.parametrize("copies", [3, 1000])
def test_a_footer_goes_from_reprints_too_and_their_story_stays(stories, copies):
    texts = [WIRE] * copies + TEXTS[1:]
    assert stories(added(texts, LONG)) == texts


def test_a_footer_goes_where_every_story_is_reprinted(stories):
    assert stories(added(TEXTS * 3, SHORT)) == TEXTS * 3


def edited(number):
    """Every third sentence gets another word."""
    return " ".join(
        each.replace(" ", f" {('reportedly', 'apparently', 'also')[number // 3]} ", 1) if at % 3 == number % 3 else each
        for at, each in enumerate(WIRE_SENTENCES)
    )


NOTICES = [
    "Subscribe today for unlimited local news, daily puzzles, weekend recipes, breaking alerts and exclusive offers.",
    "We use cookies to personalise content, measure advertising, analyse traffic and remember display settings.",
    "This material may not be published, broadcast, rewritten, stored or redistributed without written permission.",
]
REPEATS = {
    "a brief above each paper's notice": [f"{WIRE_SENTENCES[0]}\n\n{each}" for each in NOTICES],
    "whole": [WIRE] * 5,
    "trimmed": [" ".join(WIRE_SENTENCES[:count]) for count in range(1, 8)],
    "edited": [edited(number) for number in range(9)],
    "under mastheads": [f"The {name.title()} Courier | By Kim {name.title()}son\n{WIRE}" for name in STORIES],
    "under headlines": [f"{text.partition('. ')[0]}\n{WIRE}" for text in ON_THE_FLOOD[1:]] + [WIRE],
    "above each paper's own brief": [f"{WIRE}\n{text.partition('. ')[0]}." for text in TEXTS[1:]],
    "a quotation": added(ON_THE_FLOOD, '"We will not rest until everybody has been looked after properly," she said.'),
    "a background paragraph": added(ON_THE_FLOOD, " ".join(["The valley was last inundated in 1968.", SHORT])),
}


@pytest.mark.parametrize("name", REPEATS)
def test_what_recurs_within_one_story_stays(stories, name):
    texts = REPEATS[name] + ([] if "own brief" in name else TEXTS[1:])
    assert stories(texts) == texts


def test_a_header_of_notices_goes_though_it_is_longer_than_the_stories(stories):
    assert stories(added(TEXTS, " ".join([LONG, *NOTICES]), header=True)) == TEXTS


def test_a_wire_story_stays_where_it_is_commoner_than_the_footers_below_it(stories):
    footers = [LONG, TEXTS[1] + " " + TEXTS[2], TEXTS[3] + " " + TEXTS[4]]
    left = stories([f"{ON_THE_FLOOD[2]}\n\n{footer}" for footer in footers * 10])
    assert all(story.startswith(ON_THE_FLOOD[2]) for story in left)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(". ", ". No one was hurt. ", 1),
        lambda text: text.removesuffix(".") + " in the United States of America.",
        lambda text: f"Published {len(text) % 28 + 1} May 2011\n{text}",
    ],
    ids=["a stock sentence", "a stock phrase", "a date line"],
)
def test_the_common_words_of_unrelated_stories_stay(stories, change):
    texts = list(map(change, TEXTS))
    assert stories(texts) == texts


def test_neither_the_order_nor_the_parts_change_what_is_found(stories, monkeypatch):
    """There are more witnesses than are heard."""
    sentences = [f"{each.removesuffix('.')}." for text in TEXTS for each in text.split(". ")]
    clean = [" ".join(random.Random(seed).sample(sentences, 2)).replace(".", f" {'x' * seed}.") for seed in range(40)]
    texts = added(clean[:25], SHORT) + added(clean[25:], CHANGING)
    assert stories(texts) == clean
    monkeypatch.setattr(parts, "_PART_CHARACTERS", 300)
    assert stories(texts[::-1]) == clean[::-1]
