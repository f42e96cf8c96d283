"""Systems that draft a report with no language model."""
