"""Builds `report.html`, which shows a run as one page for people to read."""
