"""Folds text to the form in which a search compares it."""

from anyascii import anyascii


def folded(text: str) -> str:
    """Returns the text in small ASCII letters, so that "Wałęsa" is "walesa" and a curly apostrophe is straight."""
    return (text if text.isascii() else anyascii(text)).lower()
