"""Runs one planned job: the launcher, and what a script is handed."""
