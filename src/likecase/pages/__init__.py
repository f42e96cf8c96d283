"""Static pages that show results and their evidence."""
