"""Describes each event by what its mentions say: its status, date, participants and importance."""
