"""Which of a table's metrics are shown, in which order and under which titles."""

from collections.abc import Iterable

from likecase.config.metrics import BuiltInMetric, built_in_metrics, is_built_in

SHARE_TITLES = {
    "unsupported-share": "Unsupported",
    "unseen-prior-share": "Cites unseen prior",
    "distinct-share": "Distinct",
    "empty-share": "Empty",
    "missing-share": "Missing",
    "cut-off-share": "Cut off",
}
PUBLISHED = "unknown"
"""The protocol of other people's figures."""


def score_titles(metrics: Iterable[str], spelt_out: bool = False) -> dict[str, str]:
    """Returns the titles of our scores in the papers' order, and then of the user's own among `metrics`."""
    ours = (entry.titles | (entry.spelt_out if spelt_out else {}) for entry in _entries())
    return {row: title for own in ours for row, title in own.items()} | {row: row for row in users_metrics(metrics)}


def title(metric: str) -> str:
    titles = score_titles([]) | SHARE_TITLES | {"leaked-share": "Sibling retrieved"}
    usual = metric.removesuffix("-uncertain-negative")
    return titles.get(metric, f"{titles[usual]} U-neg" if usual in titles else metric)


def headline(metrics: Iterable[str]) -> list[str]:
    """Returns the rows that stand first where there is no room for all: one for each of ours, and all of a user's."""
    return [*(entry.headline or entry.rows[0] for entry in _entries()), *users_metrics(metrics)]


def spares() -> list[str]:
    """Returns the rows to add to the headline while there is room."""
    return [entry.spare for entry in _entries() if entry.spare]


def descriptive() -> set[str]:
    """Returns the rows that describe a system and do not rank it, and so enter no contrast."""
    shares = {*SHARE_TITLES, "leaked-share"} - {"unsupported-share"}
    return shares.union(*(entry.descriptive for entry in _entries()))


def users_metrics(metrics: Iterable[str]) -> list[str]:
    """Returns those of a table's metrics that are a user's own. Their names are their titles."""
    return [metric for metric in dict.fromkeys(metrics) if not is_built_in(metric)]


def _entries() -> list[BuiltInMetric]:
    return sorted(built_in_metrics().values(), key=lambda entry: entry.place)
