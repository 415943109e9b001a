"""Finds the head word of a mention by rule, and its lemma."""

from functools import lru_cache

from pairedrl.text.english.stop_words import PREPOSITIONS
from pairedrl.text.words import Word, split_words, word_set
from pairedrl.vocabulary import Span

_ENDS_THE_HEAD = PREPOSITIONS | word_set("away back down out up that when where which who whom whose , ( : ;")


@lru_cache(1 << 16)
def _head_of(wording: str) -> Word:
    words = split_words(wording)
    head = None
    for number, word in enumerate(words):
        before = words[number - 1].form if number else ""
        if head and word.form.lower() in _ENDS_THE_HEAD and before != "-":
            break
        is_clitic = before == "'" and word.form.lower() == "s"
        if word.form[0].isalnum() and not is_clitic:
            head = word
    return head or (words[0] if words else Word(0, len(wording), wording))


def head_word(text: str, span: Span) -> Word:
    """Returns the last word before any preposition, particle or clause: "checked into" gives "checked"."""
    start, end, form = _head_of(text[span[0] : span[1]])
    return Word(span[0] + start, span[0] + end, form)


@lru_cache(1 << 16)
def _lemma_of(wording: str) -> str:
    import simplemma

    return str(simplemma.lemmatize(_head_of(wording).form.lower(), lang="en")).lower()


def head_lemma(text: str, span: Span) -> str:
    return _lemma_of(text[span[0] : span[1]])
