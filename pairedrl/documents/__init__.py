"""Checks documents, and turns them into tables and back."""

from pairedrl.documents.validation import (
    Reading,
    documents_from_table,
    documents_to_table,
    read_documents,
    validate_documents,
    write_documents,
)
from pairedrl.errors import describe
from pairedrl.schema import Document

__all__ = [
    "Document",
    "Reading",
    "describe",
    "documents_from_table",
    "documents_to_table",
    "read_documents",
    "validate_documents",
    "write_documents",
]
