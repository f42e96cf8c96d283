"""What a consensus draft says about its evidence rather than about the image."""

NOTHING_LIKELY = "No finding is likely enough to report."
# Drafts of earlier releases hold the other two.
NOTICES = frozenset({NOTHING_LIKELY, "The similar cases disagree.", "They share no description."})
