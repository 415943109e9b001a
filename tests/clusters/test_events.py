"""The shipped scores describe an event from notes whose chances are given."""

import random

import numpy as np
import pyarrow as pa

from pairedrl.clusters.events.groups import Groups
from pairedrl.clusters.events.table import events_of
from pairedrl.clusters.summary import WEAKEST, summarise
from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS
from pairedrl.mentions.notes import NOTES
from pairedrl.vocabulary import EVENT_ROLES, MENTION_STATUSES, RANKS


def sure(value, values):
    return [245 if each == value else 2 for each in values]


def said(doc_id, written, status="happened", date=None, rank="major", cluster="e", sentence=0, **parts):
    """One mention. `parts` gives a name for each role."""
    return locals()


def described(*mentions):
    rows, notes = [], {}
    for number, each in enumerate(mentions):
        ours, name = {"doc_id": each["doc_id"], "topic_id": "t", "start": 0, "end": 1}, f"m{each.get('id', number)}"
        rows.append(ours | {"mention_id": name, "kind": "event", "text": "it", "cluster_id": each["cluster"]})
        for who in each["parts"].values():
            entity = {"text": who, "name": who * who.istitle(), "cluster_id": who, "entity_id": who, "type": "person"}
            rows.append(ours | {"mention_id": name + who, "kind": "entity"} | entity)
        notes[each["doc_id"]] = ours | {"date": each["written"]}
        notes[each["doc_id"], name] = ours | {
            "mention_id": name,
            "text": f"Sentence {name}.",
            "sentence": each["sentence"],
            "is_speech": False,
            "statuses": sure(each["status"], MENTION_STATUSES),
            "ranks": sure(each["rank"], RANKS),
            "dates": [(each["date"], 240, 5, 9, True)] if each["date"] else [],
            "parts": [(name + who, sure(role, EVENT_ROLES)) for role, who in each["parts"].items()],
        }
    table = pa.Table.from_pylist(rows, CLUSTERS)
    summary = summarise(table, CLUSTER_SUMMARY.empty_table().select(WEAKEST))
    events = events_of(table, summary, pa.Table.from_pylist(list(notes.values()), NOTES))
    return {row["cluster_id"]: row for row in events.to_pylist()}


def test_one_mention_gives_its_status_and_general_talk_has_not_happened_for_sure():
    found = described(*(said("a", "2024-03-05", each, cluster=each) for each in MENTION_STATUSES))
    assert [found[each]["status"] for each in MENTION_STATUSES] == [*MENTION_STATUSES[:4], "possible"]


def test_a_plan_has_happened_once_a_later_article_says_so():
    plans = [said(doc_id, "2024-03-05", "planned", "2024-03-08") for doc_id in "aab"]
    before, after = (described(*plans, *more)["e"] for more in ([], [said("c", "2024-03-09")] * 2))
    assert [(each["status"], each["date"]) for each in (before, after)] == [
        ("planned", "2024-03-08"),
        ("happened", "2024-03-08"),
    ]
    assert after["first_reported"] == "2024-03-05"


def test_an_unknown_date_is_null_and_another_article_can_give_it():
    old = said("a", "2024-03-05", rank="minor", sentence=9)
    alone, both = described(old)["e"], described(old, said("b", "2024-03-06", date="1998"))["e"]
    assert [alone[key] for key in ("date", "date_source", "date_mention")] == [None] * 3
    assert [both[key] for key in ("date", "date_source", "date_mention", "date_start")] == ["1998", "text", "b:m1", 5]


def test_most_articles_decide_the_date():
    dates = zip("abcd", ["2024-03-04"] * 3 + ["2024-03-01"], strict=True)
    assert described(*(said(doc_id, "2024-03-05", date=date) for doc_id, date in dates))["e"]["date"] == "2024-03-04"


def test_each_participant_has_its_role_and_a_sentence_that_shows_it_and_a_name_comes_first():
    first = [said(doc_id, "2024-03-05", agent="police", patient="Ames", other="she") for doc_id in "ab"]
    event = described(*first, said("c", "2024-03-05", patient="Ames", other="Reed", place="Orlanth"))["e"]
    assert event["participants"][0] == "Ames"
    roles = dict(zip(event["participants"], event["roles"], strict=True))
    assert roles == {"Ames": "patient", "police": "agent", "Reed": "other"}
    shown = event["evidence"][event["participants"].index("Reed")]
    assert (shown["event_mention"], shown["entity_mention"]) == ("c:m2", "c:m2Reed")
    assert described(said("a", None, place="Orlanth"))["e"]["participants"] == ["Orlanth"]


def test_importance_grows_with_the_articles_and_the_lead_of_one_lies_above_a_remark_of_two():
    sizes = 1, 3, 30, 300
    found = described(
        *(said(str(at), "2024-03-05", rank="key", cluster=str(size)) for size in sizes for at in range(size)),
        *(said(doc_id, "2024-03-05", rank="minor", sentence=12) for doc_id in "01"),
    )
    importances = [found[name]["importance"] for name in ("e", *map(str, sizes))]
    assert importances[0] > 0 and importances == sorted(set(importances)) and importances[-1] <= 1


def test_no_order_matters_and_what_happened_never_lies_after_its_latest_article():
    draw, days = random.Random(0), [f"2024-03-{day:02d}" for day in range(1, 9)]
    written = {str(at): draw.choice(days) for at in range(12)}
    mentions = [
        said(
            doc_id := draw.choice(list(written)),
            written[doc_id],
            draw.choice(["happened", *MENTION_STATUSES]),
            draw.choice([None, "2024-04", "2025", *days]),
            draw.choice(RANKS),
            f"e{draw.randrange(150)}",
            agent=draw.choice(["Ames", "Reed", "police"]),
        )
        | {"id": number}
        for number in range(400)
    ]
    found = described(*mentions)
    assert found == described(*draw.sample(mentions, len(mentions)))
    past = [each for each in found.values() if each["status"] == "happened" and each["date"]]
    assert len(past) > 10
    for event in past:
        assert event["date"] <= max(each["written"] for each in mentions if each["cluster"] == event["cluster_id"])


def test_groups_agree_with_loops():
    ones, others, within, values = np.random.default_rng(0).integers(5, size=(4, 200))
    groups = Groups(ones, others)
    for number, key in enumerate(sorted(set(zip(ones, others, strict=True)))):
        rows = np.flatnonzero((ones == key[0]) & (others == key[1]))
        assert (groups.sum(values)[number], groups.min(values)[number]) == (values[rows].sum(), values[rows].min())
        assert groups.best(values)[number] == rows[values[rows].argmax()]
        best = sum(values[rows][within[rows] == each].max() for each in set(within[rows]))
        assert groups.sum_of_best(values, within)[number] == best
