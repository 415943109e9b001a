"""Tells what mattered in a run, on a day or in a story."""
