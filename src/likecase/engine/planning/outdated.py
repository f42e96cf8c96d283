"""Finds the fixed paths that may be out of date under a plan."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from likecase.config.root import Config
from likecase.core.errors import UserError
from likecase.engine.artefacts.publish import experiment_of, from_replaced_cases
from likecase.engine.artefacts.record import Record, lineage
from likecase.engine.planning.configs import known_configs
from likecase.engine.planning.plan import Planner
from likecase.engine.planning.sources import entry_of

FRONT_PAGE = "pages"


def outdated_publications(planner: Planner, records: Mapping[str, Record], config: Config) -> list[Record]:
    """Those that are to be made again, and those of other experiments whose cases have been replaced."""
    jobs, datasets = planner.plan.jobs.values(), cache(lambda: _datasets(config))
    planned = {job.settings["to"]: job.folder for job in jobs if "to" in job.settings}
    published = {record.settings["to"]: record for record in records.values() if record.published}
    made = [job for job in jobs if job.folder not in planner.pending]
    old_cases = from_replaced_cases(records, made, lambda entry: any(entry == own for _, own in datasets()))

    outdated = {to for to in published if planned.get(to) in planner.pending} - {FRONT_PAGE}
    unplanned = {to: published[to] for to in published.keys() - planned.keys()}
    outdated |= {to for to, one in unplanned.items() if one.folder in old_cases or experiment_of(one) in config.chosen}
    # A cohort goes once no config names its data set, and no result that stays was made from it.
    shown = lineage(records, (one.folder for to, one in published.items() if experiment_of(one) and to not in outdated))
    idle = (to for to, one in unplanned.items() if not experiment_of(one) and one.parents["source"].folder not in shown)
    outdated |= {to for to in idle if all(to != f"cohorts/{name}" for name, _ in datasets())}
    # The front page is out of date only if a page that it lists is.
    if any(to.startswith(f"{FRONT_PAGE}/") for to in outdated):
        outdated |= {FRONT_PAGE} & published.keys()
    return [published[to] for to in outdated]


def _datasets(config: Config) -> list[tuple[str, dict[str, Any]]]:
    """The name and entry of each data set of this config, and of the others that have run here and can be read."""
    configs = [config]
    with suppress(UserError):
        configs += known_configs(all_of_them=False)
    return [(name, entry_of(dataset)) for one in configs for name, dataset in one.datasets.items()]
