from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from pairedrl.documents.tables import Tables
from pairedrl.mentions.reader.chains import chained_at
from pairedrl.mentions.reader.layout import Layout
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.schema import Document
from pairedrl.text.sentences import split_sentences


@cache
def tokenizer():
    return ModelFolder.open("small-v1").load_tokenizer()


def layout_of(text):
    return Layout.of(text, split_sentences(text), tokenizer())


class Reading(NamedTuple):
    """Has a row for each of a document's mentions. Chains and antecedents are rows too."""

    document: Document
    chains: np.ndarray
    antecedents: np.ndarray
    scores: np.ndarray
    pronouns: np.ndarray
    vectors: np.ndarray


def readings(folder, documents, boilerplate={}, thresholds={}, **options):  # noqa: B006
    """Takes the reader's three steps, and gives its tables document by document."""
    use, tables = ReaderUse(folder, **options), Tables.of(documents)
    mentions, vectors, arguments = use.finish(use.infer(use.prepare(tables, boilerplate)))
    tables = replace(tables, mentions=(mentions := chained_at(mentions, thresholds)), arguments=arguments)
    found = []
    for document in tables.to_documents(split=True, searched=True):
        rows = mentions.filter(inside := pc.equal(mentions["doc_id"], document.id))
        links = rows["chain"], pc.index_in(rows["antecedent"], rows["key"]).fill_null(-1)
        scores, pronouns = rows["score"].to_numpy() / SCORE_SCALE, rows["pronoun"].to_numpy()
        found.append(Reading(document, *map(np.array, links), scores, pronouns, vectors[inside.to_numpy()]))
    return found
