"""Linear probes, which read findings and other targets off an image's embedding."""
