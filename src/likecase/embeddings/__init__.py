"""A unit vector for each case's image, and probes that read it."""
