"""The scoring rules that the benchmarks of reading add."""

import pytest

from benchmarks import cases, gap, possessives, tne
from benchmarks.resolving import System, entity_scores
from pairedrl import Resolver
from pairedrl.evaluation.found import Tally
from tests.evaluation.builders import document, mention

TEXT = "Ada Lin's aunt met Mayor of Hull Bea Roe. She thanked his WHO team for it."


def span(words):
    return TEXT.index(words), TEXT.index(words) + len(words)


def chains(*clusters):
    """Each cluster is its mentions' words, with bars between them."""
    return document(
        "d",
        TEXT,
        *(mention(words, *span(words), str(n), "entity") for n, own in enumerate(clusters) for words in own.split("|")),
    )


@pytest.mark.parametrize(
    ("response", "right", "chosen"),
    [
        (["Bea Roe|She", "Ada Lin"], 1, 1),
        (["Bea|She"], 1, 1),
        (["Mayor of Hull Bea Roe|She"], 1, 1),
        (["Mayor of Hull Bea Roe|She", "Bea Roe"], 0, 0),
        (["Ada Lin's aunt|She"], 0, 0),
        (["Ada Lin's|She"], 0, 1),
        (["Ada Lin|Bea Roe|She"], 1, 2),
        (["Ada Lin|Bea Roe"], 0, 0),
    ],
)
def test_gap_decides_on_each_name(response, right, chosen):
    gold = [("A", "Ada Lin", None), ("B", "Bea Roe", "1"), ("pronoun", "She", "1")]
    key = document("d", TEXT, *(mention(name, *span(words), cluster, "entity") for name, words, cluster in gold))
    assert gap.score([key], [chains(*response)]) == dict.fromkeys(("overall", "feminine"), Tally(right, 1, chosen))


def test_tne_loses_only_the_words_that_it_never_marks():
    kept = tne.without_unmarked(chains("Ada Lin|She|his", "his WHO team|it", "WHO"))
    assert [each.id for each in kept.mentions] == ["Ada Lin", "She", "his WHO team", "WHO"]


def test_given_mentions_come_without_their_clusters_and_documents_stay_apart():
    given = [tne.unlinked(chains("Bea Roe|She")).model_copy(update={"id": name}) for name in "ab"]
    assert not any(one.cluster for each in given for one in each.mentions)
    response = System(Resolver.load("lemma"), {}).resolve(given)
    assert len({one.cluster for each in response for one in each.mentions}) == 4


def test_scores_are_exact_and_by_head():
    scores = entity_scores([chains("Bea Roe|She")], [chains("Roe|She")])
    assert scores == {"conll_f1": 25, "conll_f1_by_head": 100, "mention_f1": 50, "mention_f1_by_head": 100}


@pytest.mark.parametrize(("words", "found"), [("his", 1), ("his WHO team", 0)])
def test_a_possessive_must_be_a_mention_of_its_own(words, found):
    assert possessives.count([chains(words)]) == ({"his": 1, "all": 1}, {"his": found, "all": found})


@pytest.mark.parametrize(
    ("response", "faults"),
    [
        (["Roe|She", "Mayor of Hull Bea Roe|Ada Lin"], []),
        (["Bea|She", "Bea Roe", "Ada Lin"], ["'Bea Roe' and 'She' are apart"]),
        (["Bea Roe|She|Ada Lin's aunt"], ["'Ada Lin' and 'She' are linked"]),
        (["Bea Roe|She"], ["'Ada Lin' is no mention"]),
    ],
)
def test_a_case_means_the_shortest_mention_on_a_last_word(response, faults):
    ada, bea, she = ((0, *span(words)) for words in ("Ada Lin", "Bea Roe", "She"))
    case = cases.Case(name="a", documents=[TEXT], same=[(bea, she)], different=[(ada, she)])
    assert cases.faults(case, [chains(*response)], {}) == faults


@pytest.mark.parametrize(
    ("demand", "event", "faults"),
    [
        ({"when": "2020-03"}, {"date": "2020-03-02"}, []),
        ({"when": "2020-03-02"}, {"date": "2020-03"}, ["'met' has 2020-03, not 2020-03-02"]),
        ({"when": "2020"}, {"date": None}, ["'met' has no date, not 2020"]),
        ({"when": None}, {"date": None}, []),
        ({"when": None}, {"date": "2020-03-04"}, ["'met' has the date of its document"]),
        ({"when": None}, None, ["'met' is no event"]),
        ({"status": "planned"}, {"status": "planned"}, []),
        ({"status": "planned"}, {"status": "happened"}, ["'met' has happened, not planned"]),
        ({"status": "planned"}, {"date": None}, ["'met' has no status, not planned"]),
    ],
)
def test_a_case_may_demand_the_date_or_status_of_an_event(demand, event, faults):
    demands = {key: [((0, *span("met")), value)] for key, value in demand.items()}
    case = cases.Case(name="a", documents=[TEXT], dates=["2020-03-04"], **demands)
    response = document("d", TEXT, mention("m", *span("met"), "e", "event" if event else "entity"))
    assert cases.faults(case, [response], {"e": event}) == faults


def test_a_case_gives_its_dates_and_follows_an_entity_across_topics():
    texts = ["Edwina Tarrowby resigned on Monday.", "Edwina Tarrowby won a prize."]
    demands = {"same": [((0, 0, 15), (1, 0, 15))], "when": [((0, 16, 24), "2020-03-02")]}
    case = cases.Case(name="a", documents=texts, topics="each", dates=["2020-03-04"] * 2, **demands)
    response, events = cases.answer(case, System(Resolver.load("small"), {}))
    assert cases.faults(case, response, events) == []
    assert len({each["topic_id"] for each in events.values()}) == 2
