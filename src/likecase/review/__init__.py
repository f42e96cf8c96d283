"""RGG's single-blind review: readers rate two systems' drafts without knowing whose they are."""
