"""Pronouns in GAP validation, from raw text: the F1 of GAP's own scorer, overall and by gender."""

from collections import defaultdict
from collections.abc import Sequence

from benchmarks.resolving import System, dev_documents, last_word_mention, options_of, percent, raw, show
from pairedrl.evaluation.corpora.gap import NAMES, PRONOUN
from pairedrl.evaluation.found import Tally
from pairedrl.schema import Document, Mention
from pairedrl.text.lemmas import head_word

_GENDERS = dict.fromkeys(("she", "her", "hers"), "feminine") | dict.fromkeys(("he", "him", "his"), "masculine")


def _mentions_of(name: Mention, response: Document) -> list[Mention]:
    """Those whose head is in the name, and the shortest on its last word if that one ends with the name."""
    mentions = response.mentions or []
    headed = [one for one in mentions if name.start <= head_word(response.text, (one.start, one.end)).start < name.end]
    shortest = last_word_mention(response, (name.start, name.end))
    return headed + ([shortest] if shortest and shortest.end == name.end else [])


def score(keys: Sequence[Document], responses: Sequence[Document]) -> dict[str, Tally]:
    """Each of a row's two names is a decision: whether it is in the pronoun's cluster."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for key, response in zip(keys, responses, strict=True):
        gold = {each.id: each for each in key.mentions or []}
        pronoun = gold[PRONOUN]
        entities = [each for each in response.mentions or [] if each.kind == "entity"]
        response = response.model_copy(update={"mentions": entities})
        chains = {each.cluster for each in entities if (each.start, each.end) == (pronoun.start, pronoun.end)} - {None}
        for name in (gold[each] for each in NAMES):
            is_right = name.cluster is not None and name.cluster == pronoun.cluster
            is_chosen = any(each.cluster in chains for each in _mentions_of(name, response))
            for group in ("overall", _GENDERS[key.text[pronoun.start : pronoun.end].lower()]):
                tallies[group] += Tally(is_right and is_chosen, is_right, is_chosen)
    return dict(tallies)


def main() -> None:
    options = options_of(__doc__)
    key = dev_documents(options.data / "gap", options.limit)
    for group, tally in score(key, System.of(options).resolve(raw(key))).items():
        show(pronouns=group, **{name: percent(value) for name, value in tally.to_dict().items()})


if __name__ == "__main__":
    main()
