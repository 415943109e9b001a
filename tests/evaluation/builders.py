"""Short ways to write documents and files, and to compare scores."""

from dataclasses import astuple

import numpy as np
import pytest

from pairedrl.documents.validation import write_documents
from pairedrl.evaluation.corpora.convert import read_corpus
from pairedrl.evaluation.metrics import score_labels
from pairedrl.schema import Document
from pairedrl.storage import Location


def mention(name, start, end, cluster=None, kind="event", **fields):
    return {"id": name, "kind": kind, "start": start, "end": end, "cluster": cluster, **fields}


def document(name, text, *mentions, **fields):
    return Document(id=name, text=text, mentions=list(mentions), **fields)


def jsonl(path, *documents):
    write_documents(Location.of(path), documents)
    return path


def converted(source, folder):
    return jsonl(folder / f"{source.name}.jsonl", *read_corpus(Location.of(source))[1].documents)


def conll(path, **blocks):
    """Each block is its rows, as `word:coreference` or a bare word."""
    lines = []
    for name, rows in blocks.items():
        cells = [row.partition(":") for row in rows.split()]
        lines += [f"#begin document ({name}); part 000"]
        lines += [f"{name}\t0\t{i}\t{word}\t{brackets or '-'}" for i, (word, _, brackets) in enumerate(cells)]
        lines += ["#end document"]
    path.write_text("\n".join(lines) + "\n")
    return path


def tbf(path, name, mentions, *clusters):
    """Each mention is (id, span, text, type)."""
    lines = ["\t".join(["system", name, *fields, "Actual"]) for fields in mentions]
    lines += [f"@Coreference\tR{number}\t{members}" for number, members in enumerate(clusters)]
    path.write_text("\n".join([f"#BeginOfDocument {name}", *lines, "#EndOfDocument"]) + "\n")
    return path


def figures(scores):
    return np.ravel(astuple(scores)).tolist()


def like(scores):
    return pytest.approx(figures(scores), abs=1e-12)


def like_labels(key, response, **options):
    return like(score_labels(np.array(key), np.array(response), **options))
