"""`copy-prior`: the patient's previous report, unchanged."""

from collections.abc import Mapping, Sequence

from likecase.config.strategies import PRIOR
from likecase.records import Draft


def draft_copy_prior(constant: Sequence[Draft], fields: Sequence[Mapping[str, str]]) -> list[Draft]:
    """A case without a prior keeps its `constant` draft, so that the two baselines differ by the priors alone."""
    return [
        draft.model_copy(update={"fields": dict(own)} | ({"text": own[PRIOR], "neighbours": []} if own[PRIOR] else {}))
        for draft, own in zip(constant, fields, strict=True)
    ]
