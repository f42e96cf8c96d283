"""Image and text encoders: one interface, a few loader kinds, and their training."""
