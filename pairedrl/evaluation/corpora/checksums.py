"""Checks that the files of a public corpus are the published ones.

The sums cover the files that conversion reads, and not the archive around them. Line ends do not count, since git and
zip tools change them.
"""

import hashlib
from collections.abc import Iterable
from fnmatch import fnmatchcase

from pairedrl.evaluation.corpora.ecb import SENTENCE_LIST
from pairedrl.storage import Location

CHECKSUMS = {
    "ecb+": {
        "[0-9]*ecb*.xml": "bb3429485680c5d1927095bcfad6ad986cc5472fbbc1106a6ef7e165aa4d2be2",
        SENTENCE_LIST: "26f17647f7f37e1bed92cc401258aee90ef219d25dade82e9d51fd04c634cf49",
    },
    "litbank": {
        "*.conll": "b2e3d13ca54a3051f9664c14ea0544c20bb4b21cb1a1b45083648ac41ba60c8d",
        "*.ids": "7b03373882557b3ab6dcfb2d59496aa0af71b6742ed4cadb2699888a1142c3e8",
    },
    "tne": {"dev-*.jsonl.gz": "648f2eee53b88ef6b69d4dd20966cd80a9e79eaf45e2a2b1c57ecfd5239801f5"},
    "gap": {"gap-*.tsv": "ea83be75fb26ed2685b5c294f4084216064b7d8a68d6db648774ddb6bf43f698"},
    "meantime": {"*.conll": "62a54858502ea154bbdf05795b2b33bb93487d169e628b3f3c7e643d1f41a685"},
}


def checksum(files: Iterable[Location]) -> str:
    """Returns the SHA-256 of what `sha256sum` prints for these files, sorted by name and without their folders."""
    sums = sorted((file.name, hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()) for file in files)
    return hashlib.sha256("".join(f"{digest}  {name}\n" for name, digest in sums).encode()).hexdigest()


def mismatches(corpus: str, files: list[Location]) -> list[str]:
    """Returns the patterns whose files are not the published ones."""
    return [
        pattern
        for pattern, expected in CHECKSUMS[corpus].items()
        if checksum(file for file in files if fnmatchcase(file.name, pattern)) != expected
    ]
