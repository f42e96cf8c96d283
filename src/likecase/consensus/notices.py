"""What a consensus draft says about its evidence rather than about the image."""

NOTHING_LIKELY = "No finding is likely enough to report."
UNLIKE_ARCHIVE = "This image is unlike the archive."
NOTICES = frozenset({NOTHING_LIKELY, UNLIKE_ARCHIVE})
