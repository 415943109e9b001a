"""Holds the word lists of English that several steps share."""
