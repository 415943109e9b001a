"""Lists the pronouns, and tells them from other wordings."""

from functools import lru_cache

from pairedrl.text.words import split_words, word_set

HE, SHE, IT, THEY = map(word_set, ("he him his", "she her hers", "it its", "they them their theirs"))
POSSESSIVES = word_set("my your his her its our their")
_OTHERS = word_set("""i me mine myself you yours yourself yourselves himself herself itself we us ours ourselves
themselves this that these those who whom whose which what where when there here then one ones both each other others
another all some any someone something anyone everyone""")
_PRONOUNS = HE | SHE | IT | THEY | POSSESSIVES | _OTHERS
_CLITICS = frozenset({"'", "s", "d", "ll", "m", "re", "ve"})


@lru_cache(1 << 14)
def is_pronoun(wording: str) -> bool:
    """Tells whether a wording has only pronouns. "US", "WHO" and "IT" are names."""
    forms = [word.form for word in split_words(wording) if word.form not in _CLITICS]
    return all(form.lower() in _PRONOUNS and form not in ("US", "WHO", "IT") for form in forms)
