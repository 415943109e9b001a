"""The rules of resolved text, on links that the test gives."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairedrl.answers.rewriting.referents import Linked
from pairedrl.answers.rewriting.replacing import replaced, replacements

TYPES = {"p": "person", "o": "organization", "l": "place"}
MENTION = re.compile(r"\{([^}|]*)(?:\|([pol]\d?)(?: ([\d.]+))?)?\}")


def linked(marked):
    """In "{Ames|p1} won. {He|p1 0.9} left", p1 is a person, and 0.9 the score of the link to its last mention."""
    text, mentions, last, done = "", [], {}, 0
    for found in MENTION.finditer(marked):
        text, entity, name = text + marked[done : found.start()], found[2] or "p", f"m{len(mentions)}"
        span = len(text), len(text := text + found[1])
        mentions.append(Linked(name, *span, TYPES[entity[0]], entity, last.get(entity), float(found[3] or 1)))
        last[entity], done = name, found.end()
    return text + marked[done:], mentions


def resolved(marked, **entity_names):
    text, mentions = linked(marked)
    return replaced(text, replacements(text, mentions, entity_names))


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("{He} sold {his} boat, and they paid {him}.", "Ames sold Ames's boat, and they paid Ames."),
        ("{Her} boat sank, and they saved {her}.", "Ames's boat sank, and they saved Ames."),
        ("They hired {her} as coach at {her} home.", "They hired Ames as coach at Ames's home."),
        ("The boat is {hers}.", "The boat is Ames's."),
        ("{He}'s been ill, and {he}’s leaving.", "Ames has been ill, and Ames is leaving."),
        ("{She}'d walked; {she}'d go; {she}'ll win.", "Ames had walked; Ames would go; Ames will win."),
        ("Reed said '10 people saw {him} go' today.", "Reed said '10 people saw him go' today."),
        ("Reed said \x93we saw {him} go\x94 today.", "Reed said \x93we saw him go\x94 today."),
        ("The workers' boss in the '90s was {he}.", "The workers' boss in the '90s was Ames."),
        ("'Go,' {he} said. ‘It’s late,’ {he} said.", "'Go,' Ames said. ‘It’s late,’ Ames said."),
        ('"Go.\n\n"Run," {he} said.', '"Go.\n\n"Run," Ames said.'),
        ('A 12" disc.\n{He} sang.', 'A 12" disc.\nAmes sang.'),
    ],
)
def test_a_name_takes_the_pronouns_form(marked, expected):
    assert resolved("{Ames} won. " + marked) == "Ames won. " + expected


@pytest.mark.parametrize(
    "marked",
    [
        "They gave {her} money, and met {her} last week.",
        "They arrested {her} near Orlanth, shot {her} dead, set {her} free and held {her} responsible.",
        "{He}'s finished, and {he}'d put it off.",
        "{I} hurt {myself}, and {he} {himself} came on {his} own.",
        "Ask {him} or {her}, {he}/she, or {His} Majesty.",
        "They read {Her} and {HIS} story.",
        "{He|p 0.6} left, and {he} came back.",
        "{He|p2} left.",
        "{They} left with {its} boat.",
        "'The workers' pay is {his} affair,' they said.",
        'They said: "So {he} is "in" and {he} stays".',
        "They wrote:\n\nNow {he} is gone.",
        "\n> Now {he} is gone.\n<blockquote>So {he} is.</blockquote>",
        "&ldquo;So {he} left&rdquo; and &quot;{he} came&quot;.",
        "`` So {he} left , '' and «{he} came».",
        'And {he} left," they said.',
    ],
)
def test_what_is_doubtful_or_quoted_stays(marked):
    assert resolved(marked := "{Ames} won. " + marked) == linked(marked)[0]


def test_things_keep_their_articles_and_an_empty_it_stays():
    marked = "{The US|l} won. {It|l} paid {its|l} debt. {It|l} is not clear whether they made {it|l} easy."
    expected = "The United States paid the United States' debt. It is not clear whether they made it easy."
    assert resolved(marked) == "The US won. " + expected
    marked = "{The Corvane Water Board|o} met. {The CWB|o} said {they|o} would act; {they|o} are {their|o} own judge."
    assert resolved(marked).endswith("the Corvane Water Board would act; they are the Corvane Water Board's own judge.")


def test_the_name_is_the_fullest_that_the_document_bears_out():
    assert resolved("{Mayor Ann Ames} won. {Ames} said {she} ran.").endswith("said Ann Ames ran.")
    assert resolved("{Ames} said {she} ran.", p="Ann Ames") == "Ames said Ann Ames ran."
    assert resolved("{Ames} said {she} ran.", p="Tom Reed") == "Ames said Ames ran."
    assert resolved("{Ann Ames} met {Tom Ames|p2}. {Ames} said {he} ran.", p="Ann Ames").endswith("said Ames ran.")
    assert resolved("{Peaches Ames} said {she} ran.", p="Tom Ames").endswith("said Ames ran.")
    assert resolved("{Driver} Says {he} ran.") == "Driver Says he ran."


@pytest.mark.parametrize(
    ("country", "written"),
    [("The U.K.", "The United Kingdom"), ("Great Britain", "Great Britain"), ("Russia", "Russia")],
)
def test_only_some_countries_take_an_article(country, written):
    assert resolved(f"{{{country}|l}} won. {{It|l}} paid.") == f"{country} won. {written} paid."


@pytest.mark.parametrize(("stored", "written"), [(None, "Ames"), ("Peaches Ames", "Peaches Ames"), ("", "she")])
def test_the_name_that_the_run_stored_goes_before_the_parsers(stored, written):
    text, (first, pronoun) = linked("{Peaches Ames} said {she} ran.")
    found = replacements(text, [first._replace(name=stored), pronoun], {})
    assert replaced(text, found) == f"Peaches Ames said {written} ran."


def test_a_link_past_another_person_must_be_surer():
    marked = "{Ann Ames} met {Sam Reed|p2}. {She|p 0.9} left"
    assert resolved(marked).endswith("She left")
    assert resolved(marked.replace("0.9", "0.97")).endswith("Ann Ames left")
    assert resolved(marked + " {him|p2}.").endswith("Ann Ames left Sam Reed.")


def test_a_chain_that_changes_its_gender_is_not_followed():
    assert resolved("{Ames} said {he} ran. {She} won.") == "Ames said Ames ran. She won."


WORDS = ["{he}", "{his} boat", "saw {him}", "{he}'s been", "it's", "the workers' pay", "é😀", "won.", "a\nline", "so,"]
CLAUSES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)
MARKS = st.sampled_from(['""', "“”", "''", "‘’", "«»", '“"', "„“"])


@st.composite
def quotations(draw):
    """Of one paragraph or several, which may each open with the mark. Some hold another quotation."""
    opening, closing = draw(MARKS)
    inner = draw(st.sampled_from(["", " “{he} ran”" if opening in "'‘" else " ‘{he} ran’"]))
    joint = draw(st.sampled_from([".\n", ".\n\n"])) + draw(st.sampled_from(["", opening]))
    return opening + joint.join(draw(st.lists(CLAUSES, min_size=1, max_size=3))) + inner + "." + closing


@settings(max_examples=200)
@given(st.lists(st.tuples(CLAUSES, st.sampled_from([" ", ".\n\n"]), quotations()), max_size=3), CLAUSES, st.booleans())
def test_only_pronouns_outside_quotations_change(pieces, last, is_unclosed):
    marked, quoted = "{Ames} said {he} won. ", []
    for before, gap, quotation in [*pieces, *[("so", " ", f"“{last}")] * is_unclosed]:
        start = len(linked(marked := marked + before + gap)[0])
        quoted.append((start, len(linked(marked := marked + quotation + " ")[0]) - 1))
    text, mentions = linked(marked)
    found = replacements(text, mentions, {})
    assert found[0] == (10, 12, "Ames")
    assert not [each for each in found for start, end in quoted if each.start < end and start < each.end]
    assert all(re.fullmatch("he|his|him|he's", text[each.start : each.end]) for each in found)
    edges = [0, *(edge for each in found for edge in each[:2]), len(text)]
    kept = [re.escape(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    assert edges == sorted(edges) and re.fullmatch("Ames(?:'s| has)?".join(kept), replaced(text, found))


def test_after_a_verb_her_owns_only_where_it_opens_a_longer_mention():
    text, mentions = linked("{Ames} won. {She} sold {her} house and took {her} hostage.")
    phrases = [Linked(f"x{each.id}", each.start, each.end + 6, "other", "x", None, 0) for each in mentions[2:]]
    assert replaced(text, replacements(text, mentions + phrases, {})).endswith(
        "sold Ames's house and took her hostage."
    )
