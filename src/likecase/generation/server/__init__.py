"""Drafts from an OpenAI-compatible server. Nothing here imports torch."""
