"""Commits, resumes and shuffles the parts that stages write. A stage knows nothing of the executor that runs it."""
