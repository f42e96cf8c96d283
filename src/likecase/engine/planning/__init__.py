"""Turns the rules and a config into jobs, and decides which of them can reuse an existing artefact."""
