"""How much evidence an interval needs, and how small a difference counts as none."""

TIE = 1e-4
"""A smaller difference shows in no table. BLEU without a single match is noise of about this size."""

FEWEST_GROUPS = 10
"""With fewer, resampling cannot tell how far a score might be off, so there are no intervals and no p-values."""
FEWEST_FOR_BLEU = 100
"""With fewer groups, BLEU hangs on so few long matches that an interval either misses or is far too wide."""
FEWEST_DIFFERING = 10
"""A difference has an interval only if the two systems score differently on this many groups."""
FEWEST_POSITIVE = 5
"""An F1 has an interval only if this many groups' references have one of its labels; for macro-F1, each label."""
FEWEST_FLAGGED = 3
"""The unsupported share has an interval only if this many groups have a flagged sentence, and as many another."""
