"""Chooses the events that a person is shown: by their status and worth, each thing once, and over many stories."""
