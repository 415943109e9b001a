"""Answers questions about a finished run: find, explain, export and report."""
