"""One loader for each `kind` of catalogue entry."""
