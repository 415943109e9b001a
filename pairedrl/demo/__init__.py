"""Invented news: raw articles for the demo, and a small model-labelled corpus to prove a cluster or a test on."""

from pathlib import Path

FOLDER = Path(__file__).parent
ARTICLES = FOLDER / "articles"
NEWS = FOLDER / "news"
"""Dated articles, in `first-week/` and `next-day/`."""
