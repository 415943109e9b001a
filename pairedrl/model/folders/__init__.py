"""Stores networks in folders, and loads them."""
