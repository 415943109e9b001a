"""Makes resolved text, which is a document with its pronouns replaced by names."""
