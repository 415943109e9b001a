"""Fits a name into the sentence instead of a pronoun. Where the words around it leave a doubt, the pronoun stays."""

import re
from typing import Literal, NamedTuple

from pairedrl.text.english.calendar import ANY_WEEKDAY
from pairedrl.text.english.pronouns import HE, IT, SHE, THEY
from pairedrl.text.english.stop_words import PREPOSITIONS

Gender = Literal["he", "she", "it", "they"]
_FORMS: dict[Gender, frozenset[str]] = {"he": HE, "she": SHE, "it": IT, "they": THEY}
GENDERS: dict[str, Gender] = {form: gender for gender, forms in _FORMS.items() for form in forms}
"""These pronouns are replaced. Reflexives stay, since "Ames hurt Ames" does not mean "Ames hurt himself"."""
_POSSESSIVES = frozenset({"his", "hers", "its", "their", "theirs"})
_CONTEXT = 80


def _any_of(words: str, *more: str) -> str:
    return f"(?:{'|'.join([*words.split(), *more])})"


_PREPOSITION = _any_of(
    "among beside despite inside outside since throughout toward towards until within", *sorted(PREPOSITIONS)
)
_AUXILIARY = _any_of("is are was were has have had do does did would could should can may must")
_NO_NOUN = _any_of("""a an the this that these those some any another and or but nor so if when while because whether
though although who what how why where which not again away up down out there here too alone he she it they we you his
her its their my our your""")
_EITHER = _any_of(f"""back home past will might last next first every all more much most very one two three once now
then several many four five years months weeks days hours near like well hostage prisoner captive later earlier early
late today tonight yesterday tomorrow {ANY_WEEKDAY.lower()}""")
_TAKES_TWO_OBJECTS = _any_of(r"""g[ai]ve[sn]? giving tell\w* told ma[kd]es? making lets? letting sees? saw seen seeing
help\w* hear[ds]? watch\w* ask\w* call\w* offer\w* show\w* sen[dt]\w* pay\w* paid cost\w* den[yi]\w* grant\w* award\w*
earn\w* w[io]ns? bring\w* brought hand\w* t[ae]a?[cu][hg]\w* owe\w* f[io]u?nd\w* le[af][vt]\w* ke[ep][pt]\w* nam[ei]\w*
declar\w* pronounc\w* elect\w* appoint\w* consider\w* wish\w* promis\w* allow\w* caus\w* sentenc\w* fined b[uo][yu]\w*
g[eo]ts? ha[sdv]e? want\w*""")
_ADVERBS = r"(?:(?:\w+ly|also|not|never|now|still|already|just|then|since|later|always)\s+)*"

_FIXED_BEFORE = re.compile(r"(?:[\w/@#]|\w[-.]|\b(?:he|him|his|she|her)\s+or\s+)\Z", re.IGNORECASE)
_FIXED_AFTER = re.compile(
    r"[\w/]|[-.]\w|\s+or\s+(?:he|him|his|she|her)\b|\s+(?:Royal|Majesty|Highness|Holiness|Excellency|Honou?r|Grace)\b"
    r"|\s+(?:(?:him|her|it)self|themselves|both|all|each)\b"
)
_IDIOM = re.compile(r"\b(?:(?:on|of)\s+\0\s+own|at\s+\0\s+(?:\w+est|worst))\b", re.IGNORECASE)
"""The null character stands for the pronoun."""
_STARTS_SENTENCE = re.compile(r"(?:^|[\n.!?…:•*—–>])[\s\"'”’)\]([-]*$")
_EMPTY_IT = re.compile(
    rf"(?:['’]s|\s+{_ADVERBS}(?:(?:will|would|could|may|might|should|must|has|had)\s+{_ADVERBS})?"
    r"(?:is|was|be|been|seem\w*|appear\w*|remain\w*|bec[ao]me\w*|t[ao][ko]\w*|turn\w*|look\w*))(?:n['’]t)?"
    r"(?:\s+[\w\"“”-]+){0,4}?\s+(?:that|to|whether|if|how|why|what|who|when|like|time)\b"
    r"|\s+(?:clear|(?:im)?possible|eas\w+|hard\w*|difficult|(?:il)?legal|more|less|necessary"
    r"|comes to|rain\w*|snow\w*)\b"
)
_CONTRACTIONS = {
    rf"s(?=\s+{_ADVERBS}(?:been|got|had|become)\b)": "has",
    rf"s(?=\s+{_ADVERBS}(?:\w{{2,}}ing|an?|the|no|in|on|at)\b)": "is",
    rf"d(?=\s+{_ADVERBS}(?:been|had|got|done|gone|seen|made|taken|\w+[^e\W]ed)\b)": "had",
    rf"d(?=\s+{_ADVERBS}(?:be|have|like|love|rather|do|go|get|take|make|give|see)\b)": "would",
    r"ll\b": "will",
}
_HAS_NO_NUMBER = re.compile(
    rf"\s+{_ADVERBS}(?:will|would|can|could|may|might|should|must|had|did|said|won|lost|made|took|\w+[^e\W]ed)\b"
)


class Wording(NamedTuple):
    name: str
    """This includes the article, if the name takes one."""
    is_person: bool

    @property
    def possessive(self) -> str:
        """Returns the possessive form: "Ames's", but "the United States'"."""
        is_plural = not self.is_person and re.search(" .*[^s]s$", self.name)
        return self.name + ("'" if is_plural else "'s")


def _her_owns(before: str, after: str, *, opens_phrase: bool) -> bool | None:
    """Tells whether "her" is a possessive. Returns None if it may be either, as in "gave her money".

    After a verb, only the reader tells "sold her house" from "shot her dead".
    """
    if re.match(rf"\s*(?:[.,;:!?)\]—–]|\n\s*\n|$)|\s+(?:{_NO_NOUN}|{_PREPOSITION}|{_AUXILIARY})\b(?!-)", after):
        return False
    if re.search(rf"\b{_TAKES_TWO_OBJECTS}\s+$", before, re.IGNORECASE):
        return None
    if re.match(rf"\s+(?:{_EITHER}|\w+(?<!fami)ly|\w+ing|\w+ed)\b(?!-)", after, re.IGNORECASE):
        leads = _STARTS_SENTENCE.search(before) or re.search(r"\b(?:in|during|since|at|and)\s+$", before, re.IGNORECASE)
        return True if leads else None
    follows_no_verb = _STARTS_SENTENCE.search(before) or re.search(
        rf"(?:,|\b(?:{_PREPOSITION}|and|but|that))\s+$", before
    )
    return True if re.match(r"\s+[\w$£€]", after) and (opens_phrase or follows_no_verb) else None


def _stays(form: str, before: str, after: str) -> bool:
    """Tells whether a pronoun must stay. One with a capital in mid-sentence is part of a name: "Stephen King's It"."""
    if not form.islower() and (not form.istitle() or not _STARTS_SENTENCE.search(before)):
        return True
    if _FIXED_BEFORE.search(before) or _FIXED_AFTER.match(after):
        return True
    if _IDIOM.search(f"{before}\0{after}"):
        return True
    if form.lower() == "they":  # The verb of "they are" would not agree with a name.
        return not _HAS_NO_NUMBER.match(after)
    return form.lower() == "it" and bool(_EMPTY_IT.match(after))


def substitute(text: str, start: int, end: int, wording: Wording, *, opens_phrase: bool) -> tuple[int, str] | None:
    """Returns the end of the replaced words and the new words. "He's" is spelt out, as "Ames's left" would mislead.

    `opens_phrase` says that a longer mention starts with the pronoun.
    """
    form, before, after = text[start:end], text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    if _stays(form, before, after):
        return None
    is_her = form.lower() == "her"
    owns = _her_owns(before, after, opens_phrase=opens_phrase) if is_her else form.lower() in _POSSESSIVES
    if owns is None:
        return None
    words = wording.possessive if owns else wording.name
    if clitic := re.match(r"\s?['’](?:s|d|ll|re|ve)\b", after):
        ending = after[clitic[0].index(clitic[0].strip()) + 1 :]
        verb = next((verb for pattern, verb in _CONTRACTIONS.items() if re.match(pattern, ending)), None)
        if not verb:
            return None
        end, words = end + clitic.end(), f"{words} {verb}"
    if form.istitle() and words.partition(" ")[0].islower():
        words = words[0].upper() + words[1:]
    return end, words
