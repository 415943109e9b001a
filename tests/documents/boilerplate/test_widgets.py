import random
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from benchmarks.boilerplate import SHORT
from pairedrl import Document, Resolver, Result
from pairedrl.documents import parts
from pairedrl.documents.boilerplate.clauses import keys_of
from pairedrl.documents.boilerplate.widgets import frames_of, marked_spans, widget_spans
from pairedrl.runs.run import Run
from tests.documents.boilerplate.news import ON_THE_FLOOD, STORIES

TEXTS = list(STORIES.values())
NAMES = [
    ("Bob Marsh", "Robert (Bob) Lee Marsh"),
    ("Ana Ortiz", "Ana Luz Ortiz "),
    ("Ines Vidal", "Ines Maria Vídal"),
    ("Kit O'Dell", "Christopher O'Dell"),
    ("Jo van Dorn", "Joanna P. Dorn"),
    ("Eli Roth-Baum", "Eli Roth-Baum"),
]
HEADLINES = [
    "Harbour tolls double in spring",
    "Mayor defends NATO parade | Ferry delayed",
    "2031 budget leaks early",
    "'Granite' wins film prize",
    "Are bees leaving town? Keepers worry",
    "Museum returns bronze helmet",
]


def card(number, label="OPEN"):
    return f"{NAMES[number % 6][1]}{'Zoo opens. ' * (number == 1)}{' '.join((HEADLINES * 2)[number % 6 :][:3])} {label}"


def with_card(text, number, label="OPEN"):
    """Returns a text with a card in its second sentence, and what should be left of it."""
    before, after = text.split(". ", 1)
    before += f". According to {NAMES[number % 6][0]}"
    return f"{before} {card(number, label)}, {after}", f"{before}\n, {after}"


def video(title):
    return f"NOW SHOWING {title} Play again ... UP NEXT {title} 0{len(title) % 9}:15"


def test_cards_that_all_differ_go_and_the_visible_names_stay(stories):
    texts, left = zip(*map(with_card, TEXTS, range(6)), strict=True)
    assert stories(texts) == list(left)


@pytest.mark.parametrize("number", range(6))
def test_one_card_in_several_stories_goes_whole(stories, number):
    texts, left = zip(*(with_card(text, number) for text in TEXTS), strict=True)
    assert stories(texts) == list(left)


def test_a_name_that_opens_a_sentence_stays_though_its_card_recurs(stories):
    texts = [text.replace(". ", f". Bob Marsh {card(0)} said that ", 1) for text in TEXTS]
    assert stories(texts) == [text.replace(". ", ". Bob Marsh\nsaid that ", 1) for text in TEXTS]


@pytest.mark.parametrize("others", [[], TEXTS[3:]], ids=["alone", "among others"])
def test_one_page_with_three_cards_is_enough(stories, others):
    texts, left = zip(*map(with_card, TEXTS[:3], range(3)), strict=True)
    assert stories(["\n".join(texts), *others]) == ["\n".join(left), *others]


def test_wire_copy_and_a_recurring_quotation_stay_where_cards_go(stories):
    quotation = "“We will rebuild every house on this street, and we will do it before the first snow falls,” he said."
    reports = [f"{text} {quotation}" for text in ON_THE_FLOOD]
    clean = [*[reports[0]] * 3, *reports, *TEXTS[1:]]
    texts, left = zip(*map(with_card, clean, range(len(clean))), strict=True)
    assert stories(texts) == list(left)


def test_captions_go_though_their_titles_differ_and_their_articles_are_on_one_story(stories):
    pairs = zip(ON_THE_FLOOD, HEADLINES, strict=False)
    left = stories([text.replace(". ", f".\n\n{video(title)}\n\n", 1) for text, title in pairs])
    assert left == [text.replace(". ", ".\n", 1) for text in ON_THE_FLOOD]


def test_a_card_without_its_label_takes_nothing_of_the_story(stories):
    texts, left = zip(*map(with_card, TEXTS[:4], range(4)), strict=True)
    broken = with_card(TEXTS[4], 4, label="")[0]
    endings = [f"{broken} {texts[0]}", f"{broken}\nThe gates stay OPEN."]
    assert stories([*texts, *endings]) == [*left, f"{broken} {left[0]}", endings[1]]


@pytest.mark.parametrize(
    "line",
    [
        "Deputy Assistant Secretary of State for European and Eurasian Affairs Ana Ortiz declined to speak to NATO.",
        "Bob Marsh Bob Marsh is the longest serving of all the envoys that were ever sent to NATO.",
        "Green Cross Green Shield lost money in each of the last three years, said its CEO.",
        "We shall build in the towns and we shall build in the hills",
    ],
    ids=["an office", "a heading", "a name with an echo", "a refrain"],
)
def test_what_a_writer_repeats_is_no_widget(stories, line):
    texts = [text.replace(". ", f". On the {name}, we hear that {line} ", 1) for name, text in STORIES.items()]
    assert stories(texts) == texts


@pytest.mark.parametrize(
    "line", ["Marsh Defends MarshCare at a rally in the old harbour, to the dismay of the CBO", video(HEADLINES[0])]
)
def test_reprints_do_not_make_a_frame_recur(stories, line):
    texts = [f"{TEXTS[0]}\n{line}\n{ON_THE_FLOOD[1]}".replace("Sunday", day) for day in ("Sunday", "Friday", "Monday")]
    assert frames_of(texts[0]) and stories(texts + TEXTS[1:]) == texts + TEXTS[1:]


def test_neither_the_order_nor_the_parts_change_which_widgets_go(stories, monkeypatch):
    """There are more uses than are sampled as witnesses."""
    words, draw = sorted({word for text in TEXTS for word in text.split() if word.isalpha()}), random.Random(0)
    clean = [". The ".join(" ".join(draw.sample(words, 9)).lower() for _ in range(2)) for _ in range(40)]
    texts, left = zip(*map(with_card, clean, range(40)), strict=True)
    assert stories(texts) == list(left)
    monkeypatch.setattr(parts, "_PART_CHARACTERS", 300)
    assert stories(texts[::-1]) == list(left[::-1])


def test_a_run_knows_its_frames_in_one_new_document_and_ends_sentences_at_a_card(tmp_path):
    texts = [f"{with_card(text, at)[0]}\n{video(HEADLINES[at])}" for at, text in enumerate(TEXTS)]
    *earlier, new = (Document(id=str(number), text=text) for number, text in enumerate(texts))
    result = Resolver.load("lemma").resolve(earlier, out=tmp_path)
    matched = result.match([new]).to_pylist()
    added = [row for row in result.add([new]).mentions.to_pylist() if row["doc_id"] == new.id]
    start, end = new.text.index(card(5)), new.text.index("OPEN") + len("OPEN")
    for rows in (matched, added):
        assert any("Roth" in row["text"] for row in rows)
        assert all(row["end"] < start or end <= row["start"] < new.text.index("NOW") for row in rows)
    stored = next(each for each in Run.open(tmp_path).documents() if each.id == new.id)
    assert "According to Eli Roth-Baum" in [new.text[start:end] for start, end in stored.sentences]


def test_a_run_of_format_5_learns_frames_from_added_documents(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "fixtures/v5/run", tmp_path / "run")
    texts = [with_card(text, number)[0] for number, text in enumerate(TEXTS)]
    *first, last = ({"id": f"new-{at}", "text": text, "topic": "t", "mentions": []} for at, text in enumerate(texts))
    amount = Result.open(folder).add(first).add([last]).boilerplate
    assert (amount.documents, amount.characters) == (6, sum(len(card(number)) for number in range(6)))


@pytest.mark.parametrize("seed", range(30))
def test_the_spans_are_exactly_the_planted_widgets(seed):
    draw, text, planted = random.Random(seed), "", []
    counts = dict.fromkeys(frames_of(f"{with_card(TEXTS[0], 2)[0]}\n{video(HEADLINES[0])}"), 9)
    for _ in range(12):
        text += draw.choice([*TEXTS, "Zoë’s café 🙂 shut.", "“No,” said İda."])
        if is_card := draw.random() < 0.6:
            text += f" {NAMES[number := draw.randrange(6)][0]} "
        else:
            text += draw.choice(["\n", "\r\n", "\n\n \u00a0"])
        widget = card(number) if is_card else video(draw.choice(HEADLINES))
        planted.append((len(text), len(text) + len(widget)))
        text += widget + draw.choice([" ", "’s ", ", ", ".\n"] if is_card else ["\n", " \r\n"])
    assert marked_spans(text, counts, 3) == planted

    pieces = [*text.split(" "), *(f"\n{SHORT}\n", f"Bob Marsh {card(0)}", f"\n{video('a b')}\n") * 20]
    noise = " ".join(draw.choices(pieces, k=200))
    spans = marked_spans(noise, counts | dict.fromkeys([*keys_of(SHORT), *keys_of(card(0))], 9), 3)
    assert spans and all(noise[start:end] == noise[start:end].strip() != "" for start, end in spans)
    assert all(noise[end:start].strip() for (_, end), (start, _) in pairwise(spans))
    assert all(any(a <= start and end <= b for a, b in spans) for start, end in widget_spans(noise, counts))
