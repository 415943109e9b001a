"""Tells a text that is clearly not English."""

import re
from functools import cache
from typing import Any

_SAMPLE_CHARACTERS = 400
_FEWEST_BYTES = 12
"""Only words without a capital count, since names say nothing of the language around them."""
_LIKELY = 0.3
"""Close languages, such as Russian and Ukrainian, divide the probability between them."""
_TIMES_ENGLISH = 100
_NO_LANGUAGE = "zxx"
_WORD = re.compile(r"[^\W\d_]+")


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def foreign_language(text: str) -> str | None:
    """Returns the ISO 639 code of a sample from the middle, or None for English and where the text says too little."""
    start = max((len(text) - _SAMPLE_CHARACTERS) // 2, 0)
    sample = text[start : start + _SAMPLE_CHARACTERS]
    words = _WORD.findall(sample.lower() if sample.isupper() else sample)
    if len(" ".join(word for word in words if not word[0].isupper()).encode()) < _FEWEST_BYTES:
        return None
    (language, probability), *_ = ranked = _identifier().rank(sample)
    is_clear = probability > max(_LIKELY, _TIMES_ENGLISH * dict(ranked)["en"])
    return language if is_clear and language != _NO_LANGUAGE else None
