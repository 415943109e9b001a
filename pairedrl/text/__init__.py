"""Cuts text into sentences, words and subwords, and weighs its terms."""
