"""A job gives the clusters of one process."""

import json

import pandas as pd
import pytest

from pairedrl import Resolver
from pairedrl.demo import ARTICLES
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.distributed.jobs.submitting import succeeded
from tests.pipeline.invariants import LEMMA, assert_is_erased, assert_is_whole, replayed, tables, typed

pytestmark = pytest.mark.slow


def test_resolve_gives_the_clusters_of_a_single_process(cluster, bucket, reference):
    flags = ["--model", reference.location, "--topics", "none", "--out", bucket / "run"]
    job = succeeded(cluster.submit("python", "jobs/resolve.py", bucket / "train.jsonl", *flags))
    assert "130 event mentions" in job.output
    alone = Resolver.load(str(reference.location)).resolve(read_documents(DEMO / "train.jsonl"), topics="none")
    assert Run.open(bucket / "run").clusters().to_pylist() == alone.mentions.to_pylist()


def test_add_gives_the_run_of_a_single_process(cluster, bucket, reference):
    resolver, first = Resolver.load(str(reference.location)), list(read_documents(DEMO / "train.jsonl"))[::2]
    resolver.resolve(first, out=(bucket / "living").uri)
    job = succeeded(cluster.submit("python", "jobs/add.py", bucket / "living", bucket / "train.jsonl"))
    assert f"skipped, since the run has them: {len(first)}" in job.output and "130 event mentions" in job.output
    alone, stored = resolver.resolve(first).add(DEMO / "train.jsonl"), assert_is_whole((bucket / "living").uri)
    assert stored.mentions == alone.mentions and stored.entities == alone.entities


def test_a_feed_is_replaced_removed_corrected_and_followed_through_submitted_jobs(cluster, bucket):
    run, documents = bucket / "feed", [typed(name, "{Jo Ames/person} saw a [fire] and a [blaze].") for name in "abc"]
    documents[0] = typed("a", "{Jo Ames/person} saw a [fire] at Quillfeather.")
    copy, new = tables(LEMMA.resolve(documents, out=run.uri)), typed("b", "{Tom Bell/person} saw a [fire].")
    (bucket / "new.jsonl").write_bytes(json.dumps(new).encode())
    (bucket / "marks.csv").write_bytes(b"wording:blaze,c:m1,belongs\n")
    for script, *arguments in (
        ["add", bucket / "new.jsonl", "--replace"],
        ["remove", "a"],
        ["correct", bucket / "marks.csv"],
    ):
        succeeded(cluster.submit("python", f"jobs/{script}.py", run, *arguments))
    job = succeeded(cluster.submit("python", "jobs/changes.py", run, "--since", "0", "--json"))
    changes = [json.loads(line) for line in job.output.splitlines() if line.startswith('{"table"')]
    alone = (
        LEMMA.resolve(documents).add([new], replace=True).remove("a").correct([("wording:blaze", "c:m1", "belongs")])
    )
    assert replayed(copy, changes) == tables(assert_is_whole(run.uri)) == tables(alone)
    assert_is_erased(run, ["quillfeather"])


PIPELINE = """
import os, sys
os.environ["RAY_allow_out_of_band_object_ref_serialization"] = "0"  # which would pin the dataset for good
import ray, pairedrl
ray.init(address=os.environ["RAY_ADDRESS"])
articles = ray.data.read_parquet(sys.argv[1]).map(lambda row: {"name": row["id"], "body": row["text"]})
mentions = pairedrl.resolve_dataset(articles, sys.argv[2], text_column="body", id_column="name")
print("event mentions:", mentions.filter(lambda row: row["kind"] == "event").count())
print("people:", sorted({row["entity_id"] for row in mentions.take_all() if row["type"] == "person"}))
"""


@pytest.mark.soak
def test_raw_text_on_s3_gives_the_same_clusters_as_a_job_and_in_one_process(cluster, bucket):
    alone = Resolver.load().resolve(ARTICLES).mentions
    Location.of(ARTICLES).copy_to(bucket / "articles")
    succeeded(cluster.submit("python", "jobs/resolve.py", bucket / "articles/*.txt", "--out", bucket / "raw"))
    assert Run.open(bucket / "raw").clusters().to_pylist() == alone.to_pylist()


def test_a_dataset_of_raw_text_gives_the_clusters_of_one_process(cluster, bucket, tmp_path):
    articles = ARTICLES / "museum-*"
    alone = Resolver.load().resolve(articles).mentions
    pd.DataFrame(each.model_dump(include={"id", "text"}) for each in read_documents(articles)).to_parquet(
        tmp_path / "in.parquet"
    )
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    job = succeeded(
        cluster.submit("python", "pipeline.py", tmp_path / "in.parquet", bucket / "piped", working_dir=tmp_path)
    )
    assert f"event mentions: {alone['kind'].to_pylist().count('event')}\n" in job.output
    people = sorted({row["entity_id"] for row in alone.to_pylist() if row["type"] == "person"})
    assert people and f"people: {people}\n" in job.output
    assert Run.open(bucket / "piped").clusters().to_pylist() == alone.to_pylist()
