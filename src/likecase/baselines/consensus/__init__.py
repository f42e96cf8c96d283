"""The `consensus` baseline: a report from the image's likely findings and the neighbours' sentences."""
