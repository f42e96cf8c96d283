"""A finished experiment's stages, loaded from their records and applied to images outside the workflow."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pydantic import TypeAdapter

from likecase.artefacts.models import with_models
from likecase.artefacts.record import Record, require_record
from likecase.cohort.store import read_cases
from likecase.concepts.decompose import Decomposer
from likecase.config.encoders import EncoderSpec
from likecase.config.generators import GeneratorSpec
from likecase.core.vectors import unit_rows
from likecase.encoders.base import Encoder
from likecase.encoders.heads import project_embeddings
from likecase.encoders.load import load_encoder
from likecase.generation.generator import Generator
from likecase.generation.load import load_generator
from likecase.grounding.grounder import Grounder
from likecase.records import Neighbour
from likecase.retrieval.ranking import open_index


class Stages:
    """Each model and index is loaded once, on first use."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self.record: Callable[[str], Record] = cache(lambda folder: require_record(results, folder))
        self.cases: Callable[[Path], pd.DataFrame] = cache(read_cases)
        self.grounder = cache(Grounder)
        self.encoder, self.generator = cache(self._encoder), cache(self._generator)
        self._index, self._decomposer = cache(open_index), cache(Decomposer)
        self._features: dict[tuple[str, str], np.ndarray] = {}

    def parent(self, record: Record, role: str) -> Record:
        return self.record(record.parents[role].folder)

    def folder(self, record: Record, role: str) -> Path:
        return self.results / record.parents[role].folder

    def setting(self, record: Record, key: str, kind: Any) -> Any:
        return TypeAdapter(kind).validate_python(with_models(self.results, record.settings, record.parents)[key])

    def embeddings(self, made: Record, queries: pd.DataFrame) -> np.ndarray:
        """The rows that the embeddings artefact `made` would hold for these images."""
        if made.rule == "project_embeddings":
            vision = self.embeddings(self.parent(made, "embeddings"), queries)
            return unit_rows(project_embeddings(vision, self.folder(made, "trained")))
        shard = made.parents["shard:0"].folder
        for image, image_hash in zip(queries["image"], queries["image_hash"], strict=True):
            if (shard, image_hash) not in self._features:
                encoder = self.encoder(shard)
                pixels = torch.stack([encoder.read(image)])
                self._features[shard, image_hash] = encoder.embed_pixels(pixels)[0].numpy(force=True)
        # The workflow scales a row once in its shard and once as it gathers; so does this, to round alike.
        return unit_rows(unit_rows(np.stack([self._features[shard, value] for value in queries["image_hash"]])))

    def neighbours(self, made: Record, queries: pd.DataFrame) -> list[list[Neighbour]]:
        embeddings = self.embeddings(self.parent(made, "embeddings"), queries)
        return self._index(self.folder(made, "index")).search(queries, embeddings, **made.settings["retrieval"])

    def concepts(self, made: Record, queries: pd.DataFrame, top: int) -> list[list[str]]:
        embeddings = self.embeddings(self.parent(made, "embeddings"), queries)
        return self._decomposer(self.results / made.folder).top_concepts(embeddings, top)

    def _encoder(self, folder: str) -> Encoder:
        record = self.record(folder)
        trained = self.folder(record, "trained") if "trained" in record.parents else None
        return load_encoder(self.setting(record, "encoder", EncoderSpec), trained)

    def _generator(self, folder: str) -> Generator:
        record = self.record(folder)
        checkpoint = self.folder(record, "checkpoint") if "checkpoint" in record.parents else None
        return load_generator(self.setting(record, "generator", GeneratorSpec), checkpoint)
