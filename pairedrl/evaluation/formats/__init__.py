"""Reads and writes the formats of coreference corpora."""
