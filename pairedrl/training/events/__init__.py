"""Teaches a finished reader to tell which events are one: its head for events, and its learnt score."""
