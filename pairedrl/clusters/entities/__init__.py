"""Tells which clusters, in whatever topics, are one person, organization or place."""
