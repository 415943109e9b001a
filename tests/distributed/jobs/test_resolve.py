"""A job gives the clusters of one process."""

import pandas as pd
import pytest

from pairedrl import Resolver
from pairedrl.demo import ARTICLES
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.distributed.jobs.submitting import succeeded
from tests.pipeline.invariants import assert_is_whole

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
