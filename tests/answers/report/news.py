"""Invented articles with given mentions, for the `lemma` model."""

import json

from tests.builders import marked

HOSTILE = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'><!--"
AWKWARD_IDS = ['=SUM(1,"2")', "+a;b", "-1?x=1&y#z/%41", "@é", " '=spaced", "'=quoted", HOSTILE]


def news():
    """Their clusters make one wrong merge and one wrong split."""
    documents = [
        marked("a", "😀 Police [arrested] {Ames} in Zürich. A [fire] followed.", topic="x", meta={"note": HOSTILE}),
        marked("b", f"They [arrest] {{Ames}} today. The [blaze] spread {HOSTILE}", topic="x"),
        marked(HOSTILE, "Officers [arrested] {Bell}.", topic="x"),
        marked("d", "A [vote] was held.", topic="y"),
    ]
    gold = [["arrest", "ames", "fire"], ["arrest", "ames", "fire"], ["other arrest", None], [None]]
    for document, clusters in zip(documents, gold, strict=True):
        for mention, cluster in zip(document["mentions"], clusters, strict=True):
            mention["cluster"] = cluster
    documents[0]["mentions"][0]["arguments"] = {"arg0": [2, 8], "arg1": [18, 22]}
    documents[1]["mentions"][0]["arguments"] = {"arg0": [0, 4]}
    return documents


def _article(id, topic, title, date, text):
    """Entities are people, and each mention's gold cluster is its text."""
    document = marked(id, f"{title}\n\n{text}", topic=topic, title=title, date=date)
    for mention in document["mentions"]:
        mention["cluster"] = document["text"][mention["start"] : mention["end"]]
        mention["type"] = (
            "person" if mention["kind"] == "entity" else "speech" if mention["cluster"] == "said" else None
        )
    return document


def _with_roles(document, number, **roles):
    starts = {role: document["text"].index(text) for role, text in roles.items()}
    document["mentions"][number]["arguments"] = {role: [at, at + len(roles[role])] for role, at in starts.items()}


def paper():
    """Three stories: one with accents and roles, one with a long article, and one with awkward ids."""
    visit = _article(
        "yard-1",
        "yard",
        "Shipyard reopens",
        "2005-03-17",
        "😀😀 {Lech Wałęsa} [visited] the yard on Tuesday. {Nora O’Rourke} [said] that a [fire] was out.",
    )
    _with_roles(visit, 1, arg0="Lech Wałęsa", time="on Tuesday")
    _with_roles(visit, 3, arg0="Nora O’Rourke")
    strike = _article(
        "yard-2",
        "yard",
        "Strike at the shipyard",
        "2005-04-02",
        "{Jim Acosta} [filmed] the [blaze]. {Lech Wałęsa} [visited] too. {Ann Jameson} met Jim at Acosta Bay.",
    )
    _with_roles(strike, 1, arg0="Jim Acosta")
    strike["mentions"][2]["cluster"] = "fire"
    lines = "\n".join(f"In week {week}, {{Ida James}} [sang] and [did{week}]." for week in range(1, 41))
    tour = _article("tour", "tour", "A long tour", "2006-01-05", lines)
    for mention in [each for each in tour["mentions"] if each["cluster"] == "sang"][:10]:
        mention["cluster"] = "sang in winter"
    awkward = [
        _article(
            id, "court", HOSTILE if id == HOSTILE else f"Hearing {day}", f"2007-06-0{day}", f"{{Bo Bell}} [sued] {id}."
        )
        for day, id in enumerate(AWKWARD_IDS, 1)
    ]
    awkward[0]["mentions"][0]["id"] = "m:0%"
    awkward[0]["mentions"][1]["cluster"] = "sued first"
    awkward[-1]["note"] = HOSTILE
    return [visit, strike, tour, *awkward]


def write_lines(file, documents):
    file.write_text("".join(json.dumps(each) + "\n" for each in documents))
    return str(file)
