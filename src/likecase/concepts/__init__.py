"""Concepts: a vocabulary of bigrams, and those of each image, by probes or by SpLiCE (CEMRAG, Appendix A)."""
