"""Which of its wordings labels a cluster."""

from collections.abc import Sequence
from functools import lru_cache

from pairedrl.text.lemmas import head_word
from pairedrl.text.words import Word, split_words

_PRONOUN_FORMS = """i me my mine myself you your yours yourself yourselves he him his himself she her hers herself it
its itself we us our ours ourselves they them their theirs themselves this that these those who whom whose which what
where when there here then one ones both each other others another all some any someone something anyone everyone"""
_PRONOUNS = frozenset(_PRONOUN_FORMS.split())
_CLITICS = frozenset({"'", "s", "d", "ll", "m", "re", "ve"})


@lru_cache(1 << 14)
def is_pronoun(wording: str) -> bool:
    """US and WHO are names."""
    forms = [word.form for word in split_words(wording) if word.form not in _CLITICS]
    return all(form.lower() in _PRONOUNS and form not in ("US", "WHO", "IT") for form in forms)


def is_common(word: str) -> bool:
    """Whether the dictionary knows a capitalised word only in small letters."""
    import simplemma

    return bool(simplemma.lemmatize(word, lang="en").islower())


def _names(nouns: Sequence[str]) -> list[str]:
    """A capital may only start a sentence. So a first word is no name if the cluster has it more often in small
    letters, or has it so at all and it is a common word. A name too may be in small letters once, as in an address.
    """
    heads = [head_word(wording, (0, len(wording))) for wording in nouns]
    places = {head.form: place for place, head in reversed(list(enumerate(heads)))}

    def is_name(place: int, head: Word) -> bool:
        small = places.get(head.form.lower())
        doubted = head.start == 0 and small is not None and (small < place or is_common(head.form))
        return head.form[0].isupper() and not doubted

    return [nouns[place] for place, head in enumerate(heads) if is_name(place, head)]


def label_of(wordings: Sequence[str], kind: str) -> str:
    """`wordings` come commonest first. An entity takes a name before a noun, and any cluster a pronoun last."""
    nouns = [wording for wording in wordings if not is_pronoun(wording)]
    names = _names(nouns) if kind == "entity" else []
    return (names or nouns or wordings)[0]
