"""Resolved text: a document with its pronouns replaced by names."""
