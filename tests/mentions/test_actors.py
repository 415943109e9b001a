import pytest

from pairedrl.mentions.actors import Phrase, actors_in
from tests.answers.news import told


def actors(marked):
    """Those of each event, by their words."""
    text, mentions = (document := told("d", marked))["text"], document["mentions"]
    keys = "id", "start", "end", "type", "kind"
    words = {each["id"]: text[each["start"] : each["end"]] for each in mentions}
    found = actors_in(text, 0, [Phrase(*map(each.get, keys), each.get("arguments", {})) for each in mentions])
    return {words[event]: [words[each] for each in own.ids] for event, own in found.items()}


@pytest.mark.parametrize(
    ("marked", "event", "expected"),
    [
        ("{1Ames} was [arrested] by {0police}.", "arrested", ["police", "Ames"]),
        ("{0They} [announced] {1their} discovery.", "announced", ["They"]),
        ("It followed {0her} sudden [arrest].", "arrest", ["her"]),
        ("{0The wall} [fell] into {1the sea/place}.", "fell", ["The wall"]),
        ("{0The party} [plans] to [boycott] it.", "boycott", ["The party"]),
        ("{0Ames} [slipped] while [climbing].", "climbing", ["Ames"]),
        ("After [graduating] in {~1970}, {Ames} wrote.", "graduating", ["Ames"]),
        ("{The head} of {the bank} has been [charged].", "charged", ["The head"]),
        ("Then {Ames} [gave] {1a speech}.", "gave", ["Ames", "a speech"]),
        ("It was a {Halvex} press [briefing].", "briefing", ["Halvex"]),
        ("It was a [statement] from {Halvex}.", "statement", ["Halvex"]),
        ("{0Orlanth} [suffered] a similar [attack].", "attack", ["Orlanth"]),
        ("{0Ames} [spoke] of it at a [meeting].", "meeting", ["Ames"]),
        ("{0Ames} [returned], having been [cleared].", "cleared", ["Ames"]),
        ("The [talks] will [begin].", "begin", ["talks"]),
        ("There was an [earthquake] near {@Orlanth}.", "earthquake", ["Orlanth"]),
        ("There was a [fire] on {@the ground}.", "fire", []),
        ("{0Ames} [welcomed] the [arrest].", "arrest", []),
        ("{0Ames} [spoke], but the long [strike] goes on.", "strike", []),
        ("{0Ames} [left], [according] to one.", "according", []),
    ],
)
def test_an_event_has_its_arguments_or_borrows_from_a_neighbour(marked, event, expected):
    assert actors(marked)[event] == expected
