"""Chooses the wording that labels a cluster."""

from collections.abc import Sequence

from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.text.lemmas import head_word
from pairedrl.text.words import Word


def is_common(word: str) -> bool:
    """Tells whether the dictionary knows a capitalised word only in small letters."""
    import simplemma

    return bool(simplemma.lemmatize(word, lang="en").islower())


def _names(nouns: Sequence[str]) -> list[str]:
    """Returns the wordings that are names. As a capital may only start a sentence, a first word is none if the cluster
    has it more often in small letters, or at all and it is common. A name too may be small once, as in an address.
    """
    heads = [head_word(wording, (0, len(wording))) for wording in nouns]
    ranks = {head.form: rank for rank, head in reversed(list(enumerate(heads)))}

    def is_name(rank: int, head: Word) -> bool:
        small = ranks.get(head.form.lower())
        doubted = head.start == 0 and small is not None and (small < rank or is_common(head.form))
        return head.form[0].isupper() and not doubted

    return [nouns[rank] for rank, head in enumerate(heads) if is_name(rank, head)]


def label_of(wordings: Sequence[str], kind: str) -> str:
    """Picks from `wordings`, commonest first. An entity takes a name before a noun, and any cluster a pronoun last."""
    nouns = [wording for wording in wordings if not is_pronoun(wording)]
    names = _names(nouns) if kind == "entity" else []
    return (names or nouns or wordings)[0]
