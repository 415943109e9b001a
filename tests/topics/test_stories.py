"""Tests the topics that `resolve`, `add` and `match` predict."""

import random
from collections import Counter

import pytest

from pairedrl import Resolver
from pairedrl.documents import parts
from pairedrl.topics import frequencies
from tests.builders import marked
from tests.topics.feeds import feed, grouped, story, told, topics_of

LEMMA = Resolver.load("lemma")
SIZES = [25, 12, 8, 5, 3, 2, *[1] * 10]


def found(documents, **settings):
    return grouped(topics_of(LEMMA.resolve(documents, **settings)))


@pytest.mark.parametrize("dated", [1, 0.5, 0])
def test_stories_are_found_and_lone_articles_stay_alone_with_or_without_dates(dated):
    chance = random.Random(0)
    documents = [each if chance.random() < dated else each | {"meta": {}} for each in feed(SIZES)]
    assert found(documents) == told(documents)


@pytest.mark.parametrize(("days", "others"), [(range(90), []), (None, []), (range(30), SIZES * 3)])
def test_a_story_of_a_thousand_articles_is_one_topic_and_its_event_one_cluster(days, others):
    documents = story(999, 1000, days) + feed(others)
    result = LEMMA.resolve(documents)
    assert grouped(topics_of(result)) == told(documents)
    assert max(Counter(result.mentions["cluster_id"].to_pylist()).values()) == 1000


def test_a_story_that_grows_by_adds_stays_one(tmp_path):
    result = LEMMA.resolve(story(7, 60), out=tmp_path)
    for week in range(1, 4):
        result.add(story(7, 80, range(7 * week, 7 * week + 7), seed=week, prefix=f"w{week}"))
    assert list(Counter(topics_of(result).values()).values()) == [300]


def test_dates_part_a_story_from_its_like_of_another_year():
    def edition(year, winner):
        texts = zip(story(50, 6), story(winner, 6), strict=True)
        joined = (f"{one['text']} {other['text']}" for one, other in texts)
        return [
            marked(f"e{winner}-{at}", f"{text} It [ended].", meta={"date": f"{year}-04-0{at + 1}"})
            for at, text in enumerate(joined)
        ]

    editions = edition(2020, 51) + edition(2020, 52)
    assert frozenset(each["id"] for each in editions) in found(editions + feed(SIZES))
    documents = edition(2020, 51) + edition(2023, 52) + feed(SIZES)
    assert found(documents) == told(documents)


def test_reprints_do_not_part_an_article_from_its_story():
    documents = feed(SIZES)
    first = documents[0]
    documents += [first | {"id": f"s0-r{at}", "text": f"{first['text']} From paper{at}."} for at in range(30)]
    assert found(documents) == told(documents)


def test_a_publishers_teasers_group_nothing():
    teasers = "\n\nMore from the Quorvex Herald: Zandrel Mopwick quits Harnby United. Ulbrecht Fenn wins Tarsk Prize."
    documents = [each | {"text": each["text"] + teasers * (at % 2)} for at, each in enumerate(feed(SIZES))]
    assert found(documents) == told(documents)


def test_a_given_title_counts_though_the_text_lacks_it():
    documents = feed(SIZES)
    title = ", ".join(each["text"].partition("\n")[0] for each in documents[:2])
    for given, is_joined in ({"title": title}, True), ({}, False):
        topics = topics_of(LEMMA.resolve([*documents, marked("note", "It was a [blast].", meta=given)]))
        assert (topics["note"] == topics["s0-0"]) == is_joined


@pytest.mark.parametrize("seed", range(3))
def test_order_parts_and_stages_change_nothing_even_where_words_are_sampled(seed, monkeypatch):
    chance, stories = random.Random(seed), feed(SIZES, range(40), seed)
    mixed = (one["text"] + other["text"] for one, other in zip(stories, chance.sample(stories, 50), strict=False))
    documents = stories + [marked(f"m{at}", f"{text} It [ended].") for at, text in enumerate(mixed)]
    monkeypatch.setattr(frequencies, "SAMPLE_DOCUMENTS", 50)
    expected = topics_of(LEMMA.resolve(documents))
    monkeypatch.setattr(parts, "_PART_CHARACTERS", 10_000)
    assert topics_of(LEMMA.resolve(chance.sample(documents, len(documents)), predict={"whole_up_to": 0})) == expected


def test_days_added_one_by_one_give_the_stories_of_one_run_and_match_finds_them(tmp_path):
    documents = story(100, 50, range(1)) + feed(SIZES, range(1, 4))
    days = [[each for each in documents if each["meta"]["date"].endswith(str(day))] for day in range(1, 5)]
    result = LEMMA.resolve(days[0], out=tmp_path)
    for day in days[1:]:
        before = topics_of(result)
        assert before.items() <= topics_of(result.add(day)).items()
    assert grouped(topics := topics_of(result)) == told(documents)
    asked = story(1, 1, seed=1, prefix="new") + story(77, 1)
    assert result.match(asked)["topic_id"].to_pylist() == [topics["s1-0"], None]


def test_a_higher_similarity_gives_smaller_topics_and_a_cap_holds_in_add_too(tmp_path):
    documents = feed(SIZES)
    assert (
        len(found(documents, predict={"similarity": 0.001}))
        < len(SIZES)
        < len(found(documents, predict={"similarity": 1}))
    )
    result = LEMMA.resolve(documents, out=tmp_path, predict={"max_documents": 10})
    result.add(story(0, 20, seed=1, prefix="new"))
    assert max(Counter(topics_of(result).values()).values()) == 10
