"""`likecase.Drafter`: one system of a finished experiment, or a bundle, ready for new images."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from likecase.bundles.bundle import Bundle
from likecase.config.datasets import Unit
from likecase.config.strategies import PRIOR
from likecase.core.errors import UserError
from likecase.drafting.finished import Finished, Stale
from likecase.drafting.images import find_images
from likecase.drafting.queries import read_queries
from likecase.drafting.studies import as_studies
from likecase.records import Draft


class Drafter:
    """Drafts for new images, for research only. `system` is a table's row: by default `consensus`, or else the last.

    Cases and models are loaded on first use.
    """

    def __init__(
        self,
        experiment: str | None = None,
        system: str | None = None,
        results: str | Path = "results",
        stale: Stale = "ask",
        *,
        bundle: str | Path | None = None,
    ) -> None:
        """`stale="keep"` accepts artefacts that were made with other code, which are otherwise refused.

        `bundle` is a folder that `likecase export` wrote. It takes the place of all the other arguments.
        """
        self._source: Finished | Bundle
        if bundle is not None and not (experiment or system):
            self._source = Bundle(Path(bundle))
        elif bundle is None and experiment:
            self._source = Finished(experiment, system, Path(results), stale)
        else:
            raise UserError("Give either `--experiment`, with any `--system`, or `--bundle`, which holds one system.")
        self.system, self.synthetic = self._source.system, self._source.synthetic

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
        source = self._source
        if unknown := sorted(fields.keys() - source.fields):
            raise UserError(
                f"No system here reads the field `{unknown[0]}`. Known: {', '.join(source.fields) or 'none'}."
            )
        queries = read_queries(find_images([paths] if isinstance(paths, str | Path) else paths), patient)
        if (unit or source.unit) == "study":
            queries = as_studies(queries, source.known, is_certain=bool(unit))
        if fields.get(PRIOR) and len(queries) > 1:
            raise UserError(
                f"A `{PRIOR}` belongs to one case, and these files make {len(queries):,}. Draft them in turn."
            )
        source.recognise(queries, patient)
        queries["fields"] = [fields] * len(queries)
        # Two copies of a known image share its case id, which the stages take to be unique.
        distinct = queries.drop_duplicates("image_hash", ignore_index=True)
        drafts = {draft.image_hash: draft for draft in source.draft(distinct)}
        return [
            drafts[image_hash].model_copy(update={"case_id": str(image), "image": str(image.absolute())})
            for image, image_hash in zip(queries["path"], queries["image_hash"], strict=True)
        ]

    def write_page(self, path: Path, drafts: Sequence[Draft]) -> None:
        """Writes one HTML file with the drafts, their concepts' heat maps and their neighbours' images."""
        from likecase.pages.case import write_case_page  # It imports matplotlib, which a draft does without.

        source, heatmaps, images = self._source, {}, {}
        if isinstance(source, Finished):
            # Where both cohorts use a case id, the archive's stands last, and so counts.
            images = dict(zip(source.known["case_id"], source.known["image"], strict=True))
            if any(draft.concepts for draft in drafts):
                from likecase.drafting.heatmaps import draw_heatmaps  # It imports torch.

                heatmaps = draw_heatmaps(source.job, drafts)
        write_case_page(path, drafts, images, heatmaps, synthetic=self.synthetic)
