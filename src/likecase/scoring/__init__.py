"""Scores for drafted reports, each with its interval, and the tables that show them."""
