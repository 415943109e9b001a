"""How many of "his", "its" and "their" are mentions of their own, in the first 20 Wikinews articles."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from benchmarks.resolving import System, options_of, percent, raw, show
from pairedrl.documents.validation import read_documents
from pairedrl.schema import Document
from pairedrl.text.words import split_words

WORDS = ("his", "its", "their")
ARTICLES = "wikinews/articles.jsonl.gz"


def count(documents: Iterable[Document]) -> tuple[Counter[str], Counter[str]]:
    """How often each word occurs, and how often as a mention. To be inside "his car" is not enough."""
    occurring, found = Counter[str](), Counter[str]()
    for document in documents:
        spans = {(each.start, each.end) for each in document.mentions or [] if each.kind == "entity"}
        for word in split_words(document.text):
            for group in (word.form.lower(), "all") if word.form.lower() in WORDS else ():
                occurring[group] += 1
                found[group] += (word.start, word.end) in spans
    return occurring, found


def main() -> None:
    options = options_of(__doc__, limit=20)
    articles = raw(islice(read_documents(options.data / ARTICLES), options.limit))
    occurring, found = count(System.of(options).resolve(articles))
    for word in (each for each in (*WORDS, "all") if occurring[each]):
        show(word=word, occurs=occurring[word], mentions=found[word], percent=percent(found[word] / occurring[word]))


if __name__ == "__main__":
    main()
