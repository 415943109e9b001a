"""The real servers that the slow tests share. Their fixtures are in tests/conftest.py."""
