"""Turns annotated corpora into documents."""
