"""Trains the head that marks names, and makes and reads its labels."""
