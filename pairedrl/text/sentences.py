"""Finds sentence boundaries: those that the document gives, or else those of sentencex."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from pairedrl.schema import Document
from pairedrl.text.english.calendar import ANY_SHORT_MONTH, ANY_WEEKDAY
from pairedrl.text.marks import without_lone_marks
from pairedrl.text.tokens import trimmed
from pairedrl.vocabulary import Span

_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![^\S\n]*\n))*")
_LINE = re.compile(r"[^\r\n]+")
_WRAP = re.compile(r"[\r\n](?=\s{0,200}+[a-z])")
_OTHER_SPACE = re.compile(r"[\t\u00a0\u2000-\u200a\u202f]")
_WINDOW = 4000
"""With unclosed quotation marks the library's time is quadratic, so it sees this many characters at once."""

# News has habits that the library does not know.
_TITLES = (
    "Mr|Mrs|Ms|MS|Mx|Dr|Prof|Rev|Sen|Rep|Gov|Amb|Ald|Cllr|Atty|Assoc|Dep|Ft|"
    "Gens?|Adm|Col|Maj|Capt|Cdr|Lt|Lieut|Sgt|Cpl|Pte|Spc|Supt|Insp|Det|Const|Cst|Ofc|Snr|Tpr"
)
_AFTER_A_TIME = (
    rf"{ANY_WEEKDAY}|(?:{ANY_SHORT_MONTH})[a-z]*\.? \d+"
    r"|[A-Z]{1,3}T|UTC|Eastern|Central|Mountain|Pacific|(?!The )(?:[A-Z][a-z]+ ){1,3}[Tt]ime"
)
_SHORT_FORMS = "approx|est|vols?|ch|rte|govt|dept|lbs?|oz"
"""These end a sentence only before a capital."""
_NOT_AN_END = re.compile(
    rf"\b(?:(?:{_TITLES})\.(?= +(?!The )\w)|(?i:[ap]\.m)\.(?= +(?:{_AFTER_A_TIME})\b)"
    rf"|(?i:{_SHORT_FORMS})\.(?= +(?:\W?\d|[a-z])))"
)
_WORDS = "no|may|May|me|ill|art|fed|Fed|miss|arc|ore|OK|ID|Ken|Bart|Penn"
"""The library takes these for abbreviations."""
_AN_END = re.compile(rf"\b(?:{_WORDS})\.(?=[\"'”’]? +[\"“]?[A-Z][a-z])")
_OPENS = re.compile(r""" ["']\w""")
"""The library leaves a quotation mark that is never closed with the sentence before."""
_INSIDE_A_WORD = re.compile(r"""[.!?"'”’)\]]\S""")
"""This matches a cut with no space after the mark, as in `Silicon.Com`."""
_CITATIONS = re.compile(r"\.(?:\[\d[\d,\s-]*\])+")


def _unwrapped(text: str) -> str:
    """Joins wrapped lines. A line break ends a headline or a sentence, unless a small letter follows. Where one does,
    the text is wrapped, and so is every other line that had no room for the next word.
    """
    if not _WRAP.search(text):
        return text
    lines = text.split("\n")
    width = max(map(len, lines))
    joined = (
        line.replace("\r", " ") + " " if len(line) + 1 + len(after.partition(" ")[0]) > width else line + "\n"
        for line, after in pairwise(lines)
    )
    return _WRAP.sub(" ", "".join(joined) + lines[-1])


def _plainer(line: str) -> str:
    """Masks the full stops at which no sentence may end. The line keeps its length, so that offsets hold."""
    line = _OTHER_SPACE.sub(" ", line)
    line = _NOT_AN_END.sub(lambda found: found[0].replace(".", "x"), line)
    line = re.sub(r"[!?](?=[\"'”’)]? +[a-z])", "x", line)
    line = _AN_END.sub(lambda found: "x" * (len(found[0]) - 1) + ".", line)
    return _CITATIONS.sub(lambda found: "x" * (len(found[0]) - 1) + ".", line)


def _starts(line: str) -> Iterator[int]:
    line, start = without_lone_marks(_plainer(line)), 0
    yield start
    while start < len(line):
        stop = min(len(line), start + _WINDOW)
        sentences = sentencex.get_sentence_boundaries("en", line[start:stop])
        cuts = [start + sentence["start_index"] for sentence in sentences]
        cuts = [cut - bool(_OPENS.match(line, max(cut - 2, 0))) for cut in cuts]
        found = sorted({cut for cut in cuts if cut > start and not _INSIDE_A_WORD.match(line, cut - 1)})
        yield from found
        start = found[-1] if found and stop < len(line) else stop


def split_sentences(text: str) -> list[Span]:
    """Returns a text's sentences in order. Together they hold every visible character."""
    spans: list[Span] = []
    for paragraph in _PARAGRAPH.finditer(text):
        lines = _LINE.finditer(_unwrapped(paragraph[0]))
        cuts = [paragraph.start() + line.start() + start for line in lines for start in _starts(line[0])]
        spans += filter(None, (trimmed(text, span) for span in pairwise([*cuts, paragraph.end()])))
    return spans


def sentences_of(document: Document) -> list[Span]:
    """Returns the document's sentences, plus any stretch between them that holds a whole mention."""
    given = split_sentences(document.text) if document.sentences is None else document.sentences
    sentences = [(start, end) for start, end in given if start < end]
    ends = [end for _, end in sentences]
    gaps = set()
    for mention in document.mentions or []:
        after = bisect_right(ends, mention.start)
        next_start = sentences[after][0] if after < len(sentences) else len(document.text)
        if mention.end <= next_start:
            gaps.add((ends[after - 1] if after else 0, next_start))
    return sorted([*sentences, *gaps])


def sentence_index(sentences: list[Span], span: Span) -> int:
    """Returns the number of the first of a document's `sentences_of` that one of its mentions overlaps."""
    return bisect_right(sentences, span[0], key=lambda sentence: sentence[1])
