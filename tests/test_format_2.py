"""A run of format 2, which has no types and no chains, still opens. The files in `fixtures/v2` never change."""

import shutil
from pathlib import Path

import pandas as pd

from pairedrl import Resolver, Result
from pairedrl.runs.manifest import RUN_FORMAT
from pairedrl.runs.run import Run
from tests.builders import pairedrl_here


def test_a_run_is_explained_reported_exported_and_made_anew(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures/v2/run", tmp_path / "run")
    old = Result(Run.open(folder))
    assert old.mentions["cluster_id"].to_pylist() == ["a:m0", "a:m1", "a:m2", "a:m0", "a:m1"]
    assert old.mentions["type"].null_count == 5 and old.explain("a:m0", "b:m0").probability == 1
    for command in (["report", folder], ["export", folder, tmp_path / "out.csv"]):
        assert not pairedrl_here(*command).returncode
    assert pd.read_csv(tmp_path / "out.csv").type.dropna().tolist() == ["PER"]

    new = Resolver.load("lemma").resolve(list(Run.open(folder).documents()), out=folder)
    assert new.mentions.drop_columns(["type", "entity_id"]) == old.mentions.drop_columns(["type", "entity_id"])
    assert pd.read_parquet(folder / "clusters").type.dropna().tolist() == ["PER"]
    assert Run.open(folder).manifest.format == RUN_FORMAT > 2
