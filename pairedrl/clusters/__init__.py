"""Turns edges into named clusters."""
