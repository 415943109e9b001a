"""Turns the bytes of a file, a pipe or an archive into text."""
