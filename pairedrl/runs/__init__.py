"""Writes and queries a finished run."""

from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS
from pairedrl.runs.run import MANIFEST, REPORT, RUN_FORMAT, SET_ASIDE, Run, is_run

__all__ = ["CLUSTERS", "CLUSTER_SUMMARY", "MANIFEST", "REPORT", "RUN_FORMAT", "Run", "SET_ASIDE", "is_run"]
