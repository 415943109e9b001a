"""Text as a search compares it."""

from anyascii import anyascii


def folded(text: str) -> str:
    """In small ASCII letters, so that "Wałęsa" is "walesa" and a curly apostrophe is a straight one."""
    return (text if text.isascii() else anyascii(text)).lower()
