"""Stores and loads networks. The shipped ones lie in the folders here."""
