"""The record beside each artefact, and what reads it: audit, trace, export and prune."""
