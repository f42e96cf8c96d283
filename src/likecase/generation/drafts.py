"""What drafting shares, whether the model runs in the job or behind a server."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from likecase.config.strategies import Strategy
from likecase.core.errors import UserError
from likecase.models.prompts import Prompt
from likecase.records import Draft, Evidence, read_drafts, write_drafts


def refuse_without_image(strategy: Strategy) -> None:
    if strategy.needs_image:
        raise UserError("This strategy needs a generator that sees images. Choose another of either.")


def as_draft(prompt: Prompt, text: str, cut_off: bool) -> Draft:
    given = {field: getattr(prompt.given, field) for field in Evidence.model_fields}
    return Draft(
        **given, text=text, prompt=prompt.text, cut_off=cut_off, neighbour_words_cut=prompt.neighbour_words_cut
    )


def draft_resumably(
    queries: pd.DataFrame, batches: Callable[[pd.DataFrame], Iterable[list[Draft]]], scratch: Path
) -> list[Draft]:
    """Every query's draft, by case id. Each batch is kept in `scratch`, so a killed job loses only the one in hand."""
    drafts = [draft for batch in sorted(scratch.glob("*.jsonl")) for draft in read_drafts(batch)]
    left = queries[~queries["case_id"].isin({draft.case_id for draft in drafts})]
    for batch in batches(left) if len(left) else ():
        write_drafts(scratch / f"{len(drafts)}.jsonl", batch)
        drafts += batch
    return sorted(drafts, key=lambda draft: draft.case_id)
