import pytest

from pairedrl.answers.choosing.repeats import Telling
from tests.answers.events import event

BOMBING = event(
    "bombing",
    "A bombing at the Orlanth market wounded forty shoppers.",
    date="2024-03-04",
    first_reported="2024-03-04",
    wordings=["bombing", "attack", "blasts", "explosion", "it"],
    participants=["ames"],
    place="Orlanth",
    documents=20,
)
OTHER = "Nobody in town had expected anything so dreadful."
DAY, LATER = {"date": "2024-03-04"}, {"date": "2024-03-08"}
SYNONYMS = {"wordings": ["attack", "blast", "explosions"]}


@pytest.mark.parametrize(
    "later",
    [
        event("shopping", BOMBING["description"], topic_id="u", date="2020"),
        event("hurt", "Forty shoppers were wounded at the market in Orlanth.", topic_id="u"),
        event("wounded", OTHER, **DAY, participants=["victims"]),
        event("died", "Two died in the attack.", **DAY),
        event("fled", OTHER, **DAY, place="Orlanth"),
        event("attack", OTHER, participants=["ames", "reed"]),
        event("attack", OTHER, date="2024-03"),
        event("blast", OTHER, **DAY, **SYNONYMS, participants=["a bomb"]),
        event("blast", OTHER, **LATER, **SYNONYMS, first_reported="2024-03-05"),
        event("mourned", "Senators mourned the attack in Orlanth.", **DAY, topic_id="u"),
    ],
)
def test_a_part_a_piece_or_an_echo_of_a_happening_repeats_it(later):
    assert Telling.of(later).repeats(Telling.of(BOMBING))


@pytest.mark.parametrize(
    "later",
    [
        event("arrested", "Police arrested Ames for the bombing.", **LATER, participants=["ames"]),
        event("voted", OTHER, **DAY),
        event("bombing", OTHER, **DAY, participants=["reed"]),
        event("bombing", OTHER, **DAY, topic_id="u"),
        event("blast", OTHER, **LATER, **SYNONYMS, first_reported="2024-03-08"),
        event("attack", "Rebels made an attack on Dalby.", **DAY, topic_id="u"),
        event("strike", OTHER, wordings=["strike", "it"]),
    ],
)
def test_another_day_person_or_story_makes_another_thing(later):
    assert not Telling.of(later).repeats(Telling.of(BOMBING))


def test_meetings_of_one_person_with_two_others_are_two_things():
    one, other = (event("met", text, participants=["ames", text]) for text in ("Ames met Reed.", OTHER))
    assert not Telling.of(one).repeats(Telling.of(other))
