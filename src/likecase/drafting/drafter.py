"""`likecase.Drafter`: one system of a finished experiment, ready for new images."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from likecase.cohort.people import OTHERS
from likecase.config.datasets import Unit
from likecase.core.errors import UserError
from likecase.drafting.currency import Currency
from likecase.drafting.images import find_images
from likecase.drafting.queries import read_queries, recognise
from likecase.drafting.replay import Replay
from likecase.drafting.studies import as_studies
from likecase.engine.artefacts.locks import take_results
from likecase.engine.artefacts.record import RECORD_FORMAT
from likecase.engine.artefacts.upgrade import read_records
from likecase.provenance.trace import Table
from likecase.records import Draft


class Drafter:
    """Drafts for new images, for research only. `system` is a table's row: by default `consensus`, or else the last.

    Cases and models are loaded on first use.
    """

    def __init__(
        self,
        experiment: str,
        system: str | None = None,
        results: str | Path = "results",
        stale: Literal["ask", "keep"] = "ask",
    ) -> None:
        """`stale="keep"` accepts artefacts that were made with other code, which are otherwise refused."""
        table = Table(results := Path(results), experiment)
        if stale == "keep" and any(record.format_version < RECORD_FORMAT for record in table.lineage()):
            lock = take_results(results)
            try:
                read_records(results, write=True)
            finally:
                lock.release()
        self._collected = Replay.at(
            results, table.systems.folder, Currency(results, experiment, keeps_stale=stale == "keep")
        )
        self.synthetic: bool = table.scores.settings["synthetic"]
        keys: list[str] = table.systems.settings["systems"]
        names = [key.partition("/")[2] for key in keys]
        self.system = system or next((name for name in names if name.startswith("consensus")), names[-1])
        safest = "exclude-patient" if any(key.startswith("exclude-patient/") for key in keys) else None
        self._key = table.key(self.system, safest)

    def __call__(
        self,
        paths: str | Path | Iterable[str | Path],
        patient: str | None = None,
        fields: Mapping[str, str] = {},
        unit: Unit | None = None,
    ) -> list[Draft]:
        """One draft for each image or study, with the key image's path as `case_id`. A folder stands for its images.

        `patient` keeps that patient's cases out of the evidence. `fields` are the images' own, such as `indication`.
        `unit` is by default that of the experiment's data set.
        """
        asked = {role for job in self._collected.opened.values() for role in job.parents("field")}
        if unknown := sorted(fields.keys() - asked):
            raise UserError(
                f"No system here reads the field `{unknown[0]}`. Known: {', '.join(sorted(asked)) or 'none'}."
            )
        queries = read_queries(find_images([paths] if isinstance(paths, str | Path) else paths), patient)
        if unit == "study" or (not unit and OTHERS["image"] in self._cohorts[0]):
            queries = as_studies(queries, self._known, is_certain=bool(unit))
        cohorts = (self._collected.made_by(role).record.settings["dataset"] for role in ("cohort", "archive"))
        recognise(queries, self._known, [entry.get("id_prefix", "") for entry in cohorts])
        if patient:
            queries["patient_named"] = True
        queries["fields"] = [fields] * len(queries)
        # Two copies of a known image share its case id, which the stages take to be unique.
        distinct = queries.drop_duplicates("image_hash", ignore_index=True)
        drafts = {draft.image_hash: draft for draft in self._collected.apply(distinct, self._key)}
        return [
            drafts[image_hash].model_copy(update={"case_id": str(image), "image": str(image.absolute())})
            for image, image_hash in zip(queries["path"], queries["image_hash"], strict=True)
        ]

    def write_page(self, path: Path, drafts: Sequence[Draft]) -> None:
        """Writes one HTML file with the drafts, their concepts' heat maps and their neighbours' images."""
        from likecase.pages.case import write_case_page  # It imports matplotlib, which a draft does without.

        heatmaps = {}
        if any(draft.concepts for draft in drafts):
            from likecase.drafting.heatmaps import draw_heatmaps  # It imports torch.

            heatmaps = draw_heatmaps(self._collected.made_by(f"system:{self._key}"), drafts)
        # Where both cohorts use a case id, the archive's stands last, and so counts.
        images = dict(zip(self._known["case_id"], self._known["image"], strict=True))
        write_case_page(path, drafts, images, heatmaps, synthetic=self.synthetic)

    @cached_property
    def _cohorts(self) -> list[pd.DataFrame]:
        """The cases of the experiment's cohort, then those of its archive if that is another."""
        job = self._collected
        roles = ["cohort"] if job.parent("archive") == job.parent("cohort") else ["cohort", "archive"]
        return [job.cases(role) for role in roles]

    @cached_property
    def _known(self) -> pd.DataFrame:
        """Both as one frame. If either was kept from before cohorts had signatures, it has none."""
        known = pd.concat(self._cohorts)
        return known.drop(columns=known.columns[known.isna().any()].difference(list(OTHERS.values())))
