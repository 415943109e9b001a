"""Parses the formats in which documents come. A record comes with the location that an error should name."""
