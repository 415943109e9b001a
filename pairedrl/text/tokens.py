"""Builds a text from tokens and remembers where each one lies."""

from collections.abc import Container, Iterable

from pairedrl.vocabulary import Span


class TokenText:
    """Joins tokens by spaces, a sentence a line. A blank token takes no room, but keeps its number."""

    def __init__(self, sentences: Iterable[Iterable[str]], attached: Container[int] = ()) -> None:
        """Builds the text. `attached` numbers the tokens that have no space before them."""
        self.tokens: list[Span] = []
        self.sentences: list[Span] = []
        """There is one for each given sentence, and it is empty where all its tokens are blank."""
        pieces: list[str] = []
        length = 0
        for sentence in sentences:
            start = None
            for word in map(str.strip, sentence):
                if word:
                    is_attached = not length if start is None else len(self.tokens) in attached
                    gap = "" if is_attached else "\n" if start is None else " "
                    pieces += [gap, word]
                    length += len(gap) + len(word)
                    start = length - len(word) if start is None else start
                self.tokens.append((length - len(word), length))
            self.sentences.append((length if start is None else start, length))
        self.text = "".join(pieces)

    @property
    def visible_sentences(self) -> list[Span]:
        return [(start, end) for start, end in self.sentences if start < end]

    def span(self, first: int, last: int) -> Span | None:
        """Returns the characters from one token to another, inclusive, or None if all are blank."""
        return trimmed(self.text, (self.tokens[first][0], self.tokens[last][1]))


def trimmed(text: str, span: Span) -> Span | None:
    """Returns a span without white space at its ends, or None if nothing else is in it."""
    piece = text[span[0] : span[1]]
    start = span[0] + len(piece) - len(piece.lstrip())
    return (start, start + len(piece.strip())) if piece.strip() else None
