"""What a consensus draft says about its evidence rather than about the image."""

NOTHING_LIKELY = "No finding is likely enough to report."
NOTICES = frozenset({NOTHING_LIKELY})
