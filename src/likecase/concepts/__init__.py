"""Concepts: a vocabulary of bigrams, and each image as a sparse mixture of them (CEMRAG, Appendix A)."""
