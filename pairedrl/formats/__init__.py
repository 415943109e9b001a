"""Reads and writes file formats. A record comes with the place that an error should name."""
