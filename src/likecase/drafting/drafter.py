"""`likecase.Drafter`: one system of a finished experiment, ready for new images."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from likecase.baselines.constant import draft_constant
from likecase.baselines.copy import draft_copy
from likecase.baselines.random import draft_random
from likecase.cohort.store import select_cases
from likecase.config.generators import Decoding
from likecase.core.errors import UserError
from likecase.drafting.queries import as_queries, find_images
from likecase.drafting.stages import Stages
from likecase.generation.generate import generate_drafts
from likecase.grounding.grounder import cases_of
from likecase.heatmaps.explain import explain_cases
from likecase.heatmaps.store import HeatMap
from likecase.pages.case import write_case_page
from likecase.provenance.trace import Table
from likecase.readers.images.load import load_image
from likecase.records import Draft, Evidence

BATCH = 16


class Drafter:
    """For research only. `system` is a row of the experiment's table: by default `consensus`, or else the last."""

    def __init__(self, experiment: str, system: str | None = None, results: str | Path = "results") -> None:
        table = Table(Path(results), experiment)
        self._stages, self._collected = Stages(Path(results)), table.systems
        self.synthetic: bool = table.scores.settings["synthetic"]
        keys: list[str] = self._collected.settings["systems"]
        names = [key.partition("/")[2] for key in keys]
        self.system = system or next((name for name in names if name.startswith("consensus")), names[-1])
        safest = "exclude-patient" if any(key.startswith("exclude-patient/") for key in keys) else None
        key = table.key(self.system, safest)
        self._protocol, self._encoder = key.partition("/")[0], self._collected.settings["encoders"][keys.index(key)]
        made = self._stages.parent(self._collected, f"system:{key}")
        self._made = self._stages.parent(made, "shard:0") if made.rule == "gather_drafts" else made
        self._archive = self._stages.cases(self._stages.folder(self._collected, "archive"))

    def __call__(self, paths: str | Path | Iterable[str | Path]) -> list[Draft]:
        """One draft for each image, with its path as `case_id`. A folder stands for the images in it."""
        images = find_images([paths] if isinstance(paths, str | Path) else paths)
        for image in images:
            try:
                load_image(image, at_least=1)
            except UserError as error:
                raise UserError(f"Cannot draft for {image}: {error}") from error
        cohort = self._stages.cases(self._stages.folder(self._collected, "cohort"))
        queries = as_queries(images, pd.concat([cohort, self._archive]))
        # Two copies of a known image share its case id, which the stages take to be unique.
        distinct = queries.drop_duplicates("image_hash", ignore_index=True)
        drafts = {draft.image_hash: draft for draft in self._checked(self._draft(distinct), distinct)}
        names = {"system": self.system, "protocol": self._protocol}
        return [
            drafts[image_hash].model_copy(update=names | {"case_id": str(image), "image": str(image.absolute())})
            for image, image_hash in zip(images, queries["image_hash"], strict=True)
        ]

    def write_page(self, path: Path, drafts: Sequence[Draft]) -> None:
        """One HTML file with the drafts, their concepts' heat maps and their neighbours' images."""
        heatmaps: dict[str, list[HeatMap]] = {}
        if "concepts" in self._made.parents:
            encoder = self._stages.encoder(self._made.parents["concepts"].folder)
            cases = pd.DataFrame([draft.model_dump(include={"case_id", "image"}) for draft in drafts])
            heatmaps = explain_cases(encoder, cases, [draft.concepts for draft in drafts], "").cases
        images = dict(zip(self._archive["case_id"], self._archive["image"], strict=True))
        write_case_page(path, drafts, images, heatmaps, synthetic=self.synthetic)

    def _draft(self, queries: pd.DataFrame) -> list[Draft]:
        stages, made, settings = self._stages, self._made, self._made.settings
        if made.rule == "draft_consensus":
            embeddings = stages.embeddings(stages.parent(made, "embeddings"), queries)
            return stages.grounder(stages.folder(made, "grounding")).consensus(
                queries, embeddings, **settings["retrieval"]
            )
        evidence = self._evidence(queries)
        if made.rule == "generate_drafts":
            decoding = stages.setting(made, "decoding", Decoding)
            batches = generate_drafts(
                stages.generator(made.folder), evidence, settings["strategy"], decoding, batch_size=BATCH
            )
            drafts = {draft.case_id: draft for batch in batches for draft in batch}
            return [drafts[case.case_id] for case in evidence]
        if settings["baseline"] == "copy":
            return draft_copy(evidence)
        archive = select_cases(stages.cases(stages.folder(made, "archive")), settings["archive_split"])
        return {"constant": draft_constant, "random": draft_random}[settings["baseline"]](
            evidence, archive, settings["seed"]
        )

    def _evidence(self, queries: pd.DataFrame) -> list[Evidence]:
        stages, made, evidence = self._stages, self._made, cases_of(queries)
        if "concepts" in made.parents:
            named = stages.concepts(stages.parent(made, "concepts"), queries, made.settings["concepts"]["top"])
            for case, concepts in zip(evidence, named, strict=True):
                case.concepts = concepts
        if "neighbours" in made.parents:
            for case, found in zip(
                evidence, stages.neighbours(stages.parent(made, "neighbours"), queries), strict=True
            ):
                case.neighbours = found
        return evidence

    def _checked(self, drafts: list[Draft], queries: pd.DataFrame) -> list[Draft]:
        stages, collected, number = self._stages, self._collected, self._encoder
        if f"grounding:{number}" not in collected.parents:
            return drafts
        embeddings = stages.embeddings(stages.parent(collected, f"embeddings:{number}"), queries)
        search = stages.parent(collected, f"neighbours:{number}/{self._protocol}")
        grounder = stages.grounder(stages.folder(collected, f"grounding:{number}"))
        exclude = search.settings["retrieval"]["exclude"]
        return grounder.check(drafts, queries, embeddings, stages.neighbours(search, queries), exclude)
