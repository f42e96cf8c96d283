"""Retrieval: the most similar reported cases that a query may see."""
