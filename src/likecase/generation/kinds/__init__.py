"""One loader for each kind of generator."""
