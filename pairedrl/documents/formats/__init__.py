"""Parses the formats in which documents come. A record comes with the place that an error should name."""
