"""Synthetic data sets with known content, in the layouts of the real ones."""
