"""The `consensus` baseline: a report composed of the neighbours' own sentences."""
