"""Compares events role by role, with a score that is learnt from labelled articles."""
