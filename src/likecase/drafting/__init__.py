"""Drafting reports for new images with what a finished experiment has learnt."""
