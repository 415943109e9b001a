"""Parses and checks documents, marks their boilerplate, and stores them as tables."""
