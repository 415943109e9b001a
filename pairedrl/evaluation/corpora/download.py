"""Fetches the public corpora, from their authors' repositories or from a mirror."""

import re
import tempfile
import urllib.request
from collections import ChainMap
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError
from urllib.parse import quote

from pairedrl.errors import ConfigError, InputError, StorageError
from pairedrl.evaluation.corpora.checksums import mismatches
from pairedrl.evaluation.corpora.convert import read_corpus
from pairedrl.evaluation.corpora.corpus import SPLITS, Corpus
from pairedrl.evaluation.corpora.ecb import SENTENCE_LIST
from pairedrl.evaluation.corpora.release import open_release
from pairedrl.evaluation.corpora.splits import read_split_lists
from pairedrl.storage import Location
from pairedrl.storage.owned import Outputs

CREDITS = {
    "ecb+": "ECB+ is by Cybulska and Vossen (2014), under CC BY 3.0.",
    "litbank": "LitBank is by Bamman, Lewke and Mansoor (2020), under CC BY 4.0.",
    "tne": "TNE is by Elazar, Basmov, Goldberg and Tsarfaty (2022), under MIT; its text is Wikinews, under CC BY 2.5.",
    "gap": "GAP is by Webster, Recasens, Axelrod and Baldridge (2018), under Apache-2.0; its text is Wikipedia, under "
    "CC BY-SA.",
    "meantime": "MEANTIME is by Minard et al. (2016), under CC BY 4.0; these are its Airbus and Apple topics.",
}
_GITHUB = "https://raw.githubusercontent.com"
_LITBANK_COMMIT = "5cd7f10e34ed110b59dc3dd170a2bbd4b69d0299"
_SPLIT_COMMIT = "a0989939aa00d490555c0e969afe4f2d5c9eacb5"
_ECB = f"{_GITHUB}/cltl/ecbPlus/master/ECB%2B_LREC2014"
_TNE = f"{_GITHUB}/yanaiela/TNE/cf4a605366c29c39270b972c90421e3aeecf425e/data"
_GAP = f"{_GITHUB}/google-research-datasets/gap-coreference/83135f26025cdd705c04f77e940d0c9201116b80"
_MEANTIME = f"{_GITHUB}/anastasia-zhukova/Diverse_CDCR_datasets/04d71dd9da9212f5d20ae55cdaaed7d97ddd4dea/MEANTIME-prep"
_FILES = {
    "ecb+": {name: f"{_ECB}/{quote(name)}" for name in ("ECB+.zip", SENTENCE_LIST)},
    "tne": {"dev-v1.1.jsonl.gz": f"{_TNE}/dev-v1.1.jsonl.gz"},
    "gap": {name: f"{_GAP}/{name}" for name in ("gap-development.tsv", "gap-validation.tsv")},
    "meantime": {"airbus-apple.conll": f"{_MEANTIME}/output_data/train/dataset.conll"},
}
"""It maps the name that each file gets in a download to its URL."""
NOT_FETCHED = {"tne": f"{_TNE}/train-v1.1.jsonl.gz", "gap": f"{_GAP}/gap-test.tsv"}
"""These published files are not fetched, since their checksums are not known."""
_LITBANK = {
    "split": f"{_GITHUB}/dbamman/lrec2020-coref/{_SPLIT_COMMIT}/data/litbank_tenfold_splits/0",
    "conll": f"{_GITHUB}/dbamman/litbank/{_LITBANK_COMMIT}/coref/conll",
}
"""It maps each folder of LitBank to the URL that its files come from."""
_TIMEOUT_SECONDS = 60


def url_of(name: str, mirror: str | None) -> str:
    """Returns a file's URL. A mirror serves the files of a download under the same names."""
    if mirror:
        return f"{mirror.rstrip('/')}/{quote(name)}"
    folder, _, file = name.rpartition("/")
    return f"{_LITBANK[folder]}/{quote(file)}" if folder else ChainMap(*_FILES.values())[name]


def _fetch(url: str, target: Path, max_bytes: int) -> int:
    target.parent.mkdir(parents=True, exist_ok=True)
    received = 0
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response, target.open("wb") as sink:
            while block := response.read(1 << 20):
                if (received := received + len(block)) > max_bytes:
                    raise StorageError(f"cannot download {url}: it is far larger than the corpus")
                sink.write(block)
            if response.length:
                raise StorageError(f"cannot download {url}: the connection closed early; try again")
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if type(error) is URLError else error
        raise StorageError(f"cannot download {url}: {cause}; --from URL names a mirror") from error
    return received


def _litbank_files(lists: Path) -> list[str]:
    names = list(read_split_lists(Location.of(lists)))
    if odd := next((name for name in names if not re.fullmatch(r"\w[^/\\:\0]*_brat", name)), None):
        raise InputError(f"{lists}: {odd[:80]!r} is not the name of a LitBank document")
    return [f"conll/{name}.conll" for name in names]


def _verify(name: str, folder: Location) -> None:
    with open_release(folder) as release:
        if wrong := mismatches(name, release.files):
            raise InputError(
                f"the checksum of {' and of '.join(wrong)} is not the published corpus's. Try again, or another "
                "mirror; for a version that you trust, fetch the files yourself and run `pairedrl convert`"
            )


def download_corpus(
    name: str,
    target: Location,
    *,
    mirror: str | None = None,
    overwrite: bool = False,
    max_bytes: int = 200 << 20,
    on_file: Callable[[int, int], None] = lambda done, total: None,
) -> Corpus:
    """Downloads a corpus. Nothing reaches `target` until every file has arrived and has the published content."""
    if name not in CREDITS:
        raise ConfigError(f"cannot download {name!r}; choose from {', '.join(CREDITS)}")
    if mirror is not None and not re.match(r"https?://[^/]", mirror, re.I):
        raise ConfigError(f"--from needs an http:// or https:// address, not {mirror!r}")
    with tempfile.TemporaryDirectory(prefix="pairedrl-") as scratch:
        try:
            files = list(_FILES.get(name, ()))
            if name == "litbank":
                for file in (f"split/{split}.ids" for split in SPLITS):
                    max_bytes -= _fetch(url_of(file, mirror), Path(scratch, file), max_bytes)
                files = _litbank_files(Path(scratch, "split"))
            for done, file in enumerate(files, 1):
                max_bytes -= _fetch(url_of(file, mirror), Path(scratch, file), max_bytes)
                on_file(done, len(files))
            _verify(name, Location.of(scratch))
            _, corpus = read_corpus(Location.of(scratch))
        except InputError as error:
            raise InputError(f"the download is not {name}: {str(error).replace(scratch, mirror or name)}") from error
        fetched = Location.of(scratch)
        Outputs(target, "download", overwrite).write({file: (fetched / file).blocks() for file in fetched.files()})
    return corpus
