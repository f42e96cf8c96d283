"""Runs the stages as a workflow: decides what to make, makes it, and records how it was made."""
