"""Checks any system's drafts against their evidence: sources, faults and confidence."""
