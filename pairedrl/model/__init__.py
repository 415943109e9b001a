"""Defines and runs the networks. Apart from `folders`, it needs only torch, transformers and NumPy."""
