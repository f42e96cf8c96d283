"""One image reader for every stage."""
