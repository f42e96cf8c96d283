"""Tying drafts to their evidence: finding-aware neighbours, sources, confidence and novelty."""
