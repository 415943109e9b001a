"""Offices that stand before a name, or in its place."""

_OFFICES = """admiral adviser advisor ambassador archbishop attorney bishop candidate captain chairman chairwoman
chancellor chief coach commander commissioner coordinator director editor emperor executive general governor head
inspector judge justice king leader manager mayor member minister officer pope premier president prince princess
professor prosecutor queen representative secretary senator sergeant speaker spokesman spokesperson spokeswoman
treasurer"""
TITLES = frozenset(_OFFICES.split())
