"""Tells how far a run is, and what the rest of it will cost."""
