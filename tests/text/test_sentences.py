"""Where sentences end."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.text import sentences
from pairedrl.text.sentences import split_sentences

BITS = [*"\n\r .?!\"'“”()[]\x1c\u2028😀", "\n\n", "Ms", "no", "a.m", "The", "word", "Friday", "[12]", "e\u0301", "。"]
texts = st.lists(st.sampled_from(BITS), max_size=60).map("".join)


def pieces(text):
    return [text[start:end] for start, end in split_sentences(text)]


@given(texts)
def test_sentences_are_in_order_and_hold_every_visible_character(text):
    spans = split_sentences(text)
    assert "".join("".join(text[start:end].split()) for start, end in spans) == "".join(text.split())
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)


def test_sentences_of_running_text():
    text = "Storm hits town\nMr. Ames left the U.S. on Monday. He was\nback by noon.\n\nThe end"
    expected = ["Storm hits town", "Mr. Ames left the U.S. on Monday.", "He was\nback by noon.", "The end"]
    assert [text[start:end] for start, end in split_sentences(text)] == expected


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_wrapped_lines_are_joined_before_a_capital_too(end):
    body = f"The man was held late on Friday by the New{end}York police, who had been called there by{end}a clerk."
    text = f"Man held{end}{body}"
    assert [text[start:stop] for start, stop in split_sentences(text)] == ["Man held", body]


def test_long_citations_and_separator_characters_are_split_like_any_text():
    cited = f"It was reported.{list(range(100, 140))}"
    for text in (f"{cited} Then it ended.", f"{cited} and so on. Then it ended.", "One \x1c two. Then it ended."):
        assert text[slice(*split_sentences(text)[-1])] == "Then it ended."
    assert split_sentences(cited[:-1]) and split_sentences("So." + "[100,101]" * 40)


@pytest.mark.parametrize(
    "sentence",
    [
        "Hale Bros. Shipping hired Det. Insp. Rowe, Ms. Ames and Cllr. Fox.",
        "It began at 9 a.m. Tuesday, or 6:55 P.M. EDT, or 3 a.m. Lisbon time.",
        "Rowe et al. (2009) and Fox et al. Nature papers agree.",
        "Lt. Col. Gray of the U.S. Navy left Alder Corp. Holdings for No. 10.",
        "The crowd left at 5 p.m.",
        "He said no.",
        "Sgt. Will Fox told Alder.Com of anti-U.S. marches.",
        "Fox hosted Wow! with Rowe.",
        '"It only takes one storm.',
        "She sold her early art.",
        "The govt. says in Vol. 3 that the bell on Rte. 9 weighs 200 lbs.",
    ],
)
def test_an_abbreviation_does_not_end_a_sentence_and_a_short_word_does(sentence):
    assert pieces(f"It rained. {sentence} Police came.") == ["It rained.", sentence, "Police came."]


@pytest.mark.parametrize("unit", ["a) b) c) ", "“a ", "It rained. "])
def test_the_library_sees_a_long_line_in_short_windows_and_little_of_it_twice(monkeypatch, unit):
    seen, real = [], sentences.sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        sentences.sentencex, "get_sentence_boundaries", lambda *each: seen.append(each[1]) or real(*each)
    )
    found = pieces(text := unit * 5000)
    assert max(map(len, seen)) <= 4000 and sum(map(len, seen)) <= 2 * len(text)
    assert found == ["It rained."] * 5000 or "." not in unit


@pytest.mark.parametrize("space", "\u00a0\u202f\t")
def test_any_space_counts_as_one(space):
    expected = [each.replace(" ", space) for each in ("Ms. Ames came at 9 a.m. Tuesday.", "He said no.", "Fox left.")]
    assert pieces(space.join(expected)) == expected


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("The '80s were lean.", "The miners' wives marched."),
        ("The ‘80s were lean.", "The miners’ wives marched."),
        ("'80s music played.", "Ross' car left."),
        ("Fans sang get 'em all night.", "They were runnin' home."),
        ("Rock 'n roll lives.", "She called it 'a noise'."),
        ("The class of '08 met.", "The bar was 6' long."),
        ("He is 6'2\" tall.", 'A 5" nail lay there.'),
        ("He said “go home.", "She said “stop” at once."),
        ('He said "go home.', '"Stop," she said.'),
        ('That was all," he said.', 'She said "stop" at once.'),
        ('That was all."', 'She said "stop" at once.'),
        ("He called it 'a farce.", "The owners' lawyer spoke."),
        ("It (was hard.", "It (really) ended."),
        ('He said "go home.”', 'She said "stop" at once.'),
        ("It (was hard.", "The cause: 1) rain."),
        ("He said ``go home.''", "She said ``stop'' at once."),
        ("He said ``go home.", "``Stop,'' she said."),
        ("He said „go home.", "She said “stop” at once."),
        ('He said "go home.', 'A 5" nail lay there.'),
        ("It [was hard.", "It [really] ended."),
        ("We lost :( again.", "We won :) at last."),
    ],
)
def test_an_apostrophe_or_a_lone_mark_swallows_no_sentence_end(first, last):
    assert pieces(f"It rained. {first} Police came. {last}") == ["It rained.", first, "Police came.", last]


@pytest.mark.parametrize("marks", ['""', "''", "“”", "‘’", ("``", "''")])
def test_a_quotation_stays_whole_with_apostrophes_inside(marks):
    quoted = f"He said {marks[0]}The '80s are over. It's the miners' turn.{marks[1]}"
    assert pieces(f"{quoted} Police came.") == [quoted, "Police came."]
