"""What a consensus draft says about its evidence rather than about the image."""

DISAGREE = "The similar cases disagree."
NOTHING_SHARED = "They share no description."
SHARED = "They share:"
NOTICES = frozenset({DISAGREE, NOTHING_SHARED})
