"""Trains the head that gives events their details: status, rank, date and participants."""
