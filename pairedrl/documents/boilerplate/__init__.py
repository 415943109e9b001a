"""Finds the text that recurs across otherwise unrelated documents, such as an outlet's footer."""
