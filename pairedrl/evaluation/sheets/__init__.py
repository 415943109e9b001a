"""Makes sheets of articles to label, reads the answers, and turns the labels into partly labelled documents."""
