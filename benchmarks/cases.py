"""Short texts with pairs of mentions that are the same, and pairs that are not: how many cases pass whole."""

from collections.abc import Sequence

from pydantic import BaseModel

from benchmarks.resolving import System, last_word_mention, options_of, show
from pairedrl.documents.formats.corpus_json import read_records
from pairedrl.schema import Document
from pairedrl.storage import Location

Place = tuple[int, int, int]
"""A document's number, a start and an end. It means the shortest mention that covers its last word."""


class Case(BaseModel):
    name: str
    documents: list[str]
    same: list[tuple[Place, Place]] = []
    different: list[tuple[Place, Place]] = []


def faults(case: Case, response: Sequence[Document]) -> list[str]:
    """A missing mention is a fault, even in a pair that should be different."""
    found = []
    for should_link, pairs in ((True, case.same), (False, case.different)):
        for pair in pairs:
            words = [repr(case.documents[number][start:end]) for number, start, end in pair]
            one, other = mentions = [last_word_mention(response[number], (start, end)) for number, start, end in pair]
            if not (one and other):
                found.append(f"{words[mentions.index(None)]} is no mention")
            elif ((one.kind, one.cluster) == (other.kind, other.cluster)) != should_link:
                found.append(f"{' and '.join(words)} are {'apart' if should_link else 'linked'}")
    return list(dict.fromkeys(found))


def main() -> None:
    options = options_of(__doc__, data="JSON Lines of cases, as in docs/evaluation.md")
    cases = [case for _, case in read_records(Location.of(options.data), Case)][: options.limit]
    system, failing = System.of(options), []
    for case in cases:
        documents = [Document(id=str(number), text=text) for number, text in enumerate(case.documents)]
        if wrong := faults(case, system.resolve(documents, topics="document" if len(documents) == 1 else "auto")):
            show(case=case.name, faults=wrong)
            failing.append(case)
    for group, members in (("one document", [each for each in cases if len(each.documents) == 1]), ("all", cases)):
        names = [each.name for each in members if each in failing]
        show(cases=group, passed=len(members) - len(names), of=len(members), failing=names)


if __name__ == "__main__":
    main()
