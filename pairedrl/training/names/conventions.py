"""Brings the names of corpora and of a teacher to one convention on where a name starts and ends."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pairedrl.model.name_tags import GROUP
from pairedrl.schema import Document, Mention
from pairedrl.text.english.titles import RANKS, STYLES, TITLES
from pairedrl.text.words import word_set
from pairedrl.vocabulary import Span

CONLL_TYPES = {"PER": "person", "ORG": "organization", "LOC": "place", "MISC": "other"}
_GROUPS = word_set("""afghan african alawite american arab argentine asian australian austrian baptist belgian brazilian
brit british briton buddhist canadian catholic chechen chinese christian communist confederate congressional
conservative cuban czech dane danish dem democrat democratic dutch eastern egyptian english european filipino finnish
french german greek hindu hispanic hungarian indian indonesian iranian iraqi irish islamic islamist israeli italian
japanese jew jewish korean kurd kurdish latin latina latino liberal libertarian mexican mormon muslim nazi norwegian
pakistani palestinian persian polish portuguese protestant republican roman romanian russian saudi scot scottish shia
shiite somali southern soviet spanish sunni swede swedish swiss syrian thai tories tory turk turkish ukrainian
vietnamese welsh western yazidi yemeni""")
_BEFORE_GROUPS = word_set("north south east west central middle native anti pro non neo")
_GROUP_ENDING = re.compile(r"(?:[iecbl]an|ese|ish|ist)s?$")
_NO_NAMES = STYLES | word_set("anti judge reps sens singer")
_TITLES = "|".join(sorted(TITLES | STYLES | RANKS | {"vice", "prime", "sens", "reps"}))
_AHEAD = re.compile(
    r"\W*(?:(?:[Tt]he|THE|s|of|or|and|for)\s+|(?:anti|pro|non|post|pre|ex|then) ?- ?|[DRI] ?- ?(?=[A-Z][a-z.]))?"
)
_TITLED = re.compile(rf"(?:(?:{_TITLES})\b ?\.? *)+(?=\w)", re.IGNORECASE)
_BEHIND = re.compile(r"(?: ?['’]s| ?- ?[a-z]{3,}(?:ed|ing|era|style|born)| (?:of|in|for|and|the))?\W*$")
_SUFFIX = re.compile(r"(?: ?,)? (?:Jr|Sr|Inc|Corp|Co|Ltd|LLC)\b(?!-)")
_STATES = "Ala|Ariz|Ark|Calif|Colo|Conn|Del|Fla|Ga|Ill|Ind|Kan|Ky|La|Mass|Md|Mich|Minn|Miss|Mo|Mont|Neb|Nev|Okla|Ore|Pa"
_SHORTENED = re.compile(rf"(?:\. ?[A-Z]|\b(?:Jr|Sr|Inc|Corp|Co|Ltd|Bros|{_STATES}|Tenn|Va|Vt|Wash|Wisc?|Wyo)) ?\.$")
_AFTER_PARTY = re.compile(r"\b[DRI] ?[-–] ?$")
_TWO = re.compile(r"(?<=\w) (?=(?:Republicans?|Democrats?|Dems|GOP)$)")


class Name(NamedTuple):
    start: int
    end: int
    type: str


def _is_group(words: str, label: str) -> bool:
    *before, last = re.findall(r"\w+", words.lower())
    is_listed = last in _GROUPS or last.removesuffix("s") in _GROUPS
    fits = is_listed or (label == "other" and bool(_GROUP_ENDING.search(last)))
    return fits and label != "person" and all(word in _GROUPS or word in _BEFORE_GROUPS for word in before)


def _pieces(text: str, name: Name) -> Iterator[Name]:
    """Cuts "Cambridge, Mass." and "Senate Republicans" in two."""
    start, end, label = name
    if label == "place":
        yield from (Name(*each.span(), label) for each in re.compile("[^,/]+").finditer(text, start, end))
    elif (gap := _TWO.search(text, start, end)) and not _is_group(text[start:end], label):
        yield from (Name(start, gap.start(), label), Name(gap.end(), end, label))
    else:
        yield name


def tidied(text: str, name: Name) -> Iterator[Name]:
    """Yields the names in a marked span, without articles, titles and possessives, and with "Jr." or "Inc."."""
    for start, end, label in _pieces(text, name):
        if ahead := _AHEAD.match(text, start, end):
            start = ahead.end()
        if label == "person" and (titled := _TITLED.match(text, start, end)):
            start = titled.end()
        if behind := _BEHIND.search(text, start, end):
            end = behind.start()
        if end - start < 2 or text[start:end].lower() in _NO_NAMES or not any(map(str.isupper, text[start:end])):
            continue
        if suffix := _SUFFIX.match(text, end):
            end = suffix.end()
        if (stop := re.compile(r" ?\.").match(text, end)) and _SHORTENED.search(text, start, stop.end()):
            end = stop.end()
            if _AFTER_PARTY.search(text, max(start - 4, 0), start):
                continue
        yield Name(start, end, GROUP if _is_group(text[start:end], label) else label)


def named_document(doc_id: str, text: str, names: Iterable[Name], unknown: Iterable[Span] = ()) -> Document:
    """Returns a document whose mentions are the names. Of two that overlap, the first and longest stays."""
    mentions: list[Mention] = []
    for start, end, label in sorted(names, key=lambda name: (name.start, -name.end)):
        if not mentions or start >= mentions[-1].end:
            mentions.append(Mention(id=f"m{len(mentions) + 1}", kind="entity", start=start, end=end, type=label))
    known, at = [], 0
    for start, end in [*sorted(unknown), (len(text), len(text))]:
        if at < start:
            known.append((at, start))
        at = max(at, end)
    return Document(id=doc_id, text=text, mentions=mentions, annotated=known)
