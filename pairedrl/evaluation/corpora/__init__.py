"""Readers that turn annotated corpora into documents."""
