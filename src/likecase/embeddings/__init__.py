"""A unit vector for each case's image."""
