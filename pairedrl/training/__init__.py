"""Trains networks with no knowledge of Ray: the examples, one loop for every engine, dev scoring and checkpoints."""
