"""`report.html`: a run as one page for people to read."""
