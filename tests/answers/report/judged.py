"""Writes a run of invented articles whose events are judged here, so that no test depends on a model's weights."""

import re

import pyarrow as pa
import pyarrow.parquet as pq

from pairedrl import Resolver
from pairedrl.clusters.tables import STORED_EVENTS, cluster_id
from pairedrl.runs.run import Run
from tests.answers.report.news import HOSTILE
from tests.builders import marked

_ARTICLES = {
    "ward-1": (
        "2013-04-16",
        "The Courier",
        "Founder of the line is dead\n\n{Ada Ward} was [born] in 1921. {Ada Ward} [founded] the line in 1998. "
        "Ships were [bought] in 2001, [sold] in 2002 and [scrapped] in 2003. 😀 Monday was a dark day. "
        "{Ada Ward} [died] at home, and the town [mourned]. {Ben Orr} did not [resign] on Tuesday. "
        "The line may [close] soon. The [funeral] will be on Friday. {Ben Orr} [inherited] the house.",
    ),
    "ward-2": (
        "2013-04-17",
        HOSTILE,
        "Tributes\n\nThe old shipowner [died], her doctor confirmed. The [passing] of the old shipowner was confirmed "
        "by her doctor. On Wednesday the port [honoured] its founder. {Ben Orr} and {Cy Nash} [honoured] {Ada Ward}. "
        "A street was [renamed] this morning. A plaque was [unveiled] at noon. Long ago, in 1950, a pier [burnt].",
    ),
    "vote-1": (
        "2013-04-17",
        "The Herald",
        "Council votes\n\n{Cy Nash} [won] the seat on Wednesday. Ballots were [counted] on Tuesday. {Cy Nash} waved. "
        "Somebody [appealed] against the result.",
    ),
    "vote-2": ("2013-04-18", "The Herald", "A new member\n\n{Cy Nash} met {Cy Nasher}."),
}
_JUDGED = {
    "died": {"importance": 0.95, "date": "2013-04-15", "words": "Monday", "parts": {"Ada Ward": "patient"}},
    "resign": {"importance": 0.94, "status": "not_happened", "date": "2013-04-16", "words": "Tuesday"},
    "close": {"importance": 0.93, "status": "possible"},
    "mourned": {"importance": 0.92, "date": "2013-04-16"},
    "passing": {"importance": 0.9},
    "honoured": {"importance": 0.8, "date": "2013-04-17", "words": "Wednesday", "parts": {"Ben Orr": "agent"}},
    "renamed": {"importance": 0.78, "date": "2013-04-17", "words": "this morning"},
    "unveiled": {"importance": 0.76, "date": "2013-04-17"},
    "won": {"importance": 0.75, "date": "2013-04-17", "words": "Wednesday", "parts": {"Cy Nash": "agent"}},
    "funeral": {"importance": 0.6, "status": "planned", "date": "2013-04-19", "words": "Friday"},
    "burnt": {"importance": 0.5, "date": "1950", "words": "1950"},
    "inherited": {"importance": 0.4, "parts": {"Ben Orr": "other"}},
    "counted": {"importance": 0.3, "date": "2013-04-16", "words": "Tuesday"},
    "appealed": {"importance": 0.2},
    "born": {"importance": 0.1, "date": "1921", "words": "1921", "parts": {"Ada Ward": "patient"}},
    "founded": {"importance": 0.1, "date": "1998", "words": "1998", "parts": {"Ada Ward": "agent"}},
    "bought": {"importance": 0.1, "date": "2001", "words": "2001"},
    "sold": {"importance": 0.1, "date": "2002", "words": "2002"},
    "scrapped": {"importance": 0.1, "date": "2003", "words": "2003"},
}
"""`words` give the date, in the article of the event's first mention. A date without them is that article's."""


def rewrite_events(run, changes):
    """Replaces in each stored event the fields that `changes` returns for it."""
    for part in run.parts("events"):
        events = [event | changes(event) for event in part.read_table().to_pylist()]
        pq.write_table(pa.Table.from_pylist(events, STORED_EVENTS), part.path)


def _documents():
    for id, (date, source, text) in _ARTICLES.items():
        document = marked(id, text, topic=id.partition("-")[0], title=text.partition("\n")[0], date=date, source=source)
        for mention in document["mentions"]:
            mention["type"] = "person" if mention["kind"] == "entity" else None
        yield document


def write_run(folder):
    """An event's first mention dates it. Its last describes it, unless it is "honoured"."""
    documents = {each["id"]: each for each in _documents()}
    Resolver.load("lemma").resolve(list(documents.values()), out=folder)
    run = Run.open(folder)
    mentions = sorted(run.clusters().to_pylist(), key=lambda each: (each["doc_id"], each["start"]))

    def name(mention):
        return cluster_id(mention["doc_id"], mention["mention_id"])

    def sentence_of(mention):
        sentences = re.finditer(r"\S[^.\n]*\.", documents[mention["doc_id"]]["text"])
        return next(each[0] for each in sentences if each.end() > mention["start"])

    def beside(told, person):
        """Returns the first mention of an event that closely follows one of the person, and that one."""
        own = [each for each in mentions if each["text"] == person]
        pairs = [(one, other) for one in told for other in own if one["doc_id"] == other["doc_id"]]
        return next((one, other) for one, other in pairs if 0 < one["start"] - other["start"] < 25)

    def changes(event):
        told = [each for each in mentions if each["cluster_id"] == event["cluster_id"]]
        judged = {"status": "happened", "date": None, "words": None, "parts": {}} | _JUDGED[told[0]["text"]]
        date, words, parts = judged["date"], judged.pop("words"), judged.pop("parts")
        start = words and documents[told[0]["doc_id"]]["text"].index(words)
        pairs = [beside(told, person) for person in parts]
        describing = told[0 if told[0]["text"] == "honoured" else -1]
        return judged | {
            "description": sentence_of(describing),
            "description_mention": name(describing),
            "date_source": date and ("text" if words else "document"),
            "date_mention": date and name(told[0]),
            "date_start": start,
            "date_end": words and start + len(words),
            "participants": [own["entity_id"] for _, own in pairs],
            "roles": list(parts.values()),
            "evidence": [{"event_mention": name(one), "entity_mention": name(own)} for one, own in pairs],
        }

    rewrite_events(run, changes)
    return folder
