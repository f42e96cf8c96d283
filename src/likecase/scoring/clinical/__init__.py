"""CheXbert and RadGraph, run through their own packages in an environment of their own."""
