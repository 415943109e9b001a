"""Groups documents into topics, inside which pairs are proposed."""
