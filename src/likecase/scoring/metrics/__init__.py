"""The functions behind the catalogue's built-in metrics, and how any entry is applied to drafts."""
