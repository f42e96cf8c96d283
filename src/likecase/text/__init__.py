"""Splits reports into sentences and bigrams."""
