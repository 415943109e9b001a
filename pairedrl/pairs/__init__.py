"""Chooses pairs of segments, and scores them within a budget."""
