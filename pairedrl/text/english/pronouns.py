"""Tells pronouns from other wordings."""

from functools import lru_cache

from pairedrl.text.words import split_words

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
