"""Stores a run, changes its rows and commits it."""
