"""`likecase.Drafter`: one system of a finished experiment, ready for new images."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from likecase.artefacts.record import ancestry
from likecase.concepts.predicted import ConceptProbes
from likecase.config.encoders import EncoderSpec
from likecase.core.errors import UserError
from likecase.drafting.queries import as_queries, find_images
from likecase.drafting.replay import Replay
from likecase.encoders.base import Encoder
from likecase.encoders.load import load_encoder
from likecase.heatmaps.explain import Directions, explain_cases
from likecase.heatmaps.store import HeatMap
from likecase.pages.case import write_case_page
from likecase.provenance.trace import Table
from likecase.records import Draft


class Drafter:
    """Drafts for new images, for research only. `system` is a table's row: by default `consensus`, or else the last."""

    def __init__(self, experiment: str, system: str | None = None, results: str | Path = "results") -> None:
        table = Table(Path(results), experiment)
        self._collected = Replay.at(Path(results), table.systems.folder, {})
        self.synthetic: bool = table.scores.settings["synthetic"]
        keys: list[str] = table.systems.settings["systems"]
        names = [key.partition("/")[2] for key in keys]
        self.system = system or next((name for name in names if name.startswith("consensus")), names[-1])
        safest = "exclude-patient" if any(key.startswith("exclude-patient/") for key in keys) else None
        self._key = table.key(self.system, safest)
        self._archive = self._collected.cases("archive")

    def __call__(
        self, paths: str | Path | Iterable[str | Path], patient: str | None = None, fields: Mapping[str, str] = {}
    ) -> list[Draft]:
        """One draft for each image, with its path as `case_id`. A folder stands for the images in it.

        `patient` keeps that patient's cases out of the evidence. `fields` are the images' own, such as `indication`.
        """
        asked = {role for job in self._collected.opened.values() for role in job.parents("field")}
        if unknown := sorted(fields.keys() - asked):
            raise UserError(
                f"No system here reads the field `{unknown[0]}`. Known: {', '.join(sorted(asked)) or 'none'}."
            )
        images = find_images([paths] if isinstance(paths, str | Path) else paths)
        cohort = self._collected.once(self._collected.cases)
        queries = as_queries(images, pd.concat([cohort, self._archive], join="inner"), patient)
        queries["fields"] = [fields] * len(queries)
        # Two copies of a known image share its case id, which the stages take to be unique.
        distinct = queries.drop_duplicates("image_hash", ignore_index=True)
        drafts = {draft.image_hash: draft for draft in self._collected.apply(distinct, self._key)}
        return [
            drafts[image_hash].model_copy(update={"case_id": str(image), "image": str(image.absolute())})
            for image, image_hash in zip(images, queries["image_hash"], strict=True)
        ]

    def write_page(self, path: Path, drafts: Sequence[Draft]) -> None:
        """One HTML file with the drafts, their concepts' heat maps and their neighbours' images."""
        heatmaps: dict[str, list[HeatMap]] = {}
        if any(draft.concepts for draft in drafts):
            encoder, directions = self._collected.once(self._concept_reader)
            cases = pd.DataFrame([draft.model_dump(include={"case_id", "image"}) for draft in drafts])
            heatmaps = explain_cases(encoder, cases, [draft.concepts for draft in drafts], "", directions).cases
        images = dict(zip(self._archive["case_id"], self._archive["image"], strict=True))
        write_case_page(path, drafts, images, heatmaps, synthetic=self.synthetic)

    def _concept_reader(self) -> tuple[Encoder, Directions | None]:
        collected = self._collected
        behind = ancestry(collected.results, collected.record.parents[f"system:{self._key}"].folder)
        folder = [record.parents["concepts"].folder for record in behind if "concepts" in record.parents][-1]
        return concept_reader(Replay.at(collected.results, folder, collected.opened))


def concept_reader(job: Replay) -> tuple[Encoder, Directions | None]:
    """The encoder that chose a job's concepts, and their directions if probes predicted them."""
    directions = None
    if job.record.rule == "predict_concepts":
        directions = ConceptProbes(job.out, job.cases()).directions()
        for role in ("embeddings", "shard:0"):
            job = Replay.at(job.results, job.record.parents[role].folder, job.opened)
    return load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained")), directions
