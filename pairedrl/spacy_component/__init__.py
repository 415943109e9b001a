"""Makes PairedRL a step of a spaCy pipeline. It needs the extra `spacy`."""
