"""Defines a search over training settings: its space, its record of trials and its dashboard. Ray Tune runs it."""
