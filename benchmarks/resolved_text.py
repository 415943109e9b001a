"""Resolved text of a run: how many pronouns it replaces, whether a quotation changed, and a seeded sample to read."""

import argparse
import random
import re
from collections import Counter

from pairedrl.answers.rewriting.texts import resolved_texts
from pairedrl.runs.run import Run

_PRONOUNS = {"he or she": "he|him|his|she|her|hers", "it": "it|its", "they": "they|them|their|theirs"}
_QUOTATION = re.compile(
    r"""``.*?''|“[^“”]*”|"[^"\n]*(?:"|$)|“[^”\n]*$|(?<![\w'])['‘](?!')(?:[^'’\n]|\b['’]\b)*['’](?!\w)""", re.MULTILINE
)
"""On purpose not the product's reading of quotation marks."""
_BEFORE, _AFTER = 500, 100


def _counted(text: str) -> Counter[str]:
    return Counter({name: len(re.findall(rf"(?i)\b(?:{forms})\b", text)) for name, forms in _PRONOUNS.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--half", choices=["odd", "even"], help="only every other document, counted from 1")
    parser.add_argument("--sample", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    texts = list(resolved_texts(Run.open(options.run)))
    texts = texts[options.half == "even" :: 2] if options.half else texts

    found = [(text, each) for text in texts for each in text.replacements]
    drawn = random.Random(options.seed).sample(found, min(options.sample, len(found)))
    for number, ((name, text, _), (start, end, words)) in enumerate(drawn, 1):
        shown = f"{text[max(start - _BEFORE, 0) : start]}[{text[start:end]} -> {words}]{text[end : end + _AFTER]}"
        print(f"{number}. {name}: {' '.join(shown.split())}\n")

    unquoted = sum((_counted(_QUOTATION.sub(" ", each.original)) for each in texts), Counter())
    done = _counted(" ".join(text.original[start:end] for text, (start, end, _) in found))
    for name in _PRONOUNS:
        print(f"{name}: {done[name]} replaced, of {unquoted[name]} outside quotations")
    quotations = [(one, text) for each in texts for text in [each.text] for one in _QUOTATION.findall(each.original)]
    changed = [quotation for quotation, text in quotations if quotation not in text]
    print(f"{len(changed)} of {len(quotations)} quotations changed, in {len(texts)} documents", *changed, sep="\n")


if __name__ == "__main__":
    main()
