"""Where in an image an encoder finds a concept."""
