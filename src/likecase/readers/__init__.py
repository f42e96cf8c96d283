"""Reads users' images and tables."""
