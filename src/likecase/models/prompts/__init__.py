"""The prompts of both papers, and fitting them to a length limit."""
