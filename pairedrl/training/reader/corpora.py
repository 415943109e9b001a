"""Reads the files of a reader's training, before torch is loaded, so that a wrong one is told at once."""

from collections.abc import Callable

from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.labelled import read_labelled
from pairedrl.evaluation.links import LinkKey
from pairedrl.mentions.reader.folder import ReaderSettings
from pairedrl.schema import Document

Corpora = dict[str, list[Document]]


def _documents(file: str, warn: Callable[[list[str]], None]) -> list[Document]:
    documents, warnings = read_labelled(file)
    warn(warnings)
    if not any(each.mentions for each in documents):
        raise InputError(f"{file}: has no document with a mention")
    return documents


def _dev_documents(file: str, warn: Callable[[list[str]], None]) -> list[Document]:
    documents = _documents(file, warn)
    if any(each.partly_labelled for each in documents):
        LinkKey.of(documents).check(file)
    return documents


def read_corpora(settings: ReaderSettings, warn: Callable[[list[str]], None]) -> tuple[Corpora, Corpora]:
    """Reads the documents to learn from and those to choose by, under their corpora's names."""
    corpora = settings.corpora.items()
    if not any(corpus.dev for _, corpus in corpora):
        raise ConfigError("no corpus has a dev file to choose the best epoch by; give --dev")
    train = {name: _documents(corpus.train, warn) for name, corpus in corpora}
    return train, {name: _dev_documents(corpus.dev, warn) for name, corpus in corpora if corpus.dev}
