"""Fingerprints, the job launcher and the provenance record."""
