"""Running one planned job: its lock, its view of settings and parents, and its whole-or-nothing output."""
