"""F1-RadGraph and ReXrank's variant, through the radgraph package. This runs in a worker, in an empty folder."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from likecase.core.progress import Progress
from likecase.models.untar import untar
from likecase.plugins.failures import loading

log = logging.getLogger(__name__)
ORIGINAL = "radgraph"
LEVELS = ("simple", "partial", "complete")
# RadGraph's memory grows with the square of a text's length, and a generator that repeats itself writes long texts.
MOST_WORDS = 512
HUB_SNAPSHOT = re.compile(r"/models--(.+?)--([^/]+)/snapshots/")


def score(texts: list[str], references: list[str], model_type: str, weights: str, bert: str) -> dict[str, list[float]]:
    """Annotates each distinct text once. A blank scores 0."""
    with loading(f"RadGraph from {weights}"):
        from radgraph import RadGraph
        from radgraph.rewards import compute_reward

        lay_out(Path(weights), bert, model_type)
        model = RadGraph(model_type=model_type, model_cache_dir=str(Path.cwd()))
    distinct = dict.fromkeys([*texts, *references])
    graphs, progress, cut = {}, Progress("RadGraph texts", len(distinct)), 0
    for text in distinct:
        graphs[text], words = _annotate(model, model_type, text)
        cut += words > MOST_WORDS
        progress.advance()
    if cut:
        log.warning("RadGraph read only the first %d words of %d texts.", MOST_WORDS, cut)
    rewards = [compute_reward(graphs[text], graphs[true], "all") for text, true in zip(texts, references, strict=True)]
    return {f"radgraph-f1-{level}": [own[place] for own in rewards] for place, level in enumerate(LEVELS)}


def score_sets(texts: list[str], references: list[str], weights: str, bert: str) -> list[float]:
    """ReXrank's variant, by the original model: the mean of the entities' F1 and the relations'. Case matters."""
    with loading(f"RadGraph from {weights}"):
        from radgraph import RadGraph

        lay_out(Path(weights), bert, ORIGINAL)
        model = RadGraph(model_type=ORIGINAL, model_cache_dir=str(Path.cwd()))
    distinct = dict.fromkeys([*texts, *references])
    sets, progress = {}, Progress("RadGraph texts", len(distinct))
    for text in distinct:
        sets[text] = _sets(model, text)
        progress.advance()
    return [sum(map(_f1, sets[text], sets[true])) / 2 for text, true in zip(texts, references, strict=True)]


def _sets(model: Any, text: str) -> tuple[set[Any], set[Any]]:
    """Returns a text's entities as (words, label), and its relations as (source, kind, target)."""
    import torch
    from radgraph.utils import preprocess_reports

    words = preprocess_reports([text], ORIGINAL)[0]["sentences"][0]
    if len(words) > MOST_WORDS:
        log.warning("RadGraph read only the first %d of a text's %d words.", MOST_WORDS, len(words))
    with torch.no_grad():
        found = model([" ".join(words[:MOST_WORDS])])["0"]["entities"] if words else {}
    entities = {key: (entity["tokens"], entity["label"]) for key, entity in found.items()}
    relations = {(entities[key], kind, entities[other]) for key in found for kind, other in found[key]["relations"]}
    return set(entities.values()), relations


def _f1(ours: set[Any], true: set[Any]) -> float:
    return 2 * len(ours & true) / max(1, len(ours) + len(true))


def _annotate(model: Any, model_type: str, text: str) -> tuple[dict[str, Any], int]:
    """Returns a text's graph, and its number of words."""
    import torch
    from radgraph.utils import preprocess_reports

    if not (words := preprocess_reports([text], model_type)[0]["sentences"][0]):
        return {"entities": {}}, 0
    # One text a call: given a list, the package leaves out what it cannot annotate.
    with torch.no_grad():
        entities = model([" ".join(words[:MOST_WORDS]) if len(words) > MOST_WORDS else text])["0"]["entities"]
    # This release matches entities case-sensitively, which its authors have since corrected.
    return {"entities": {key: {**e, "tokens": e["tokens"].lower()} for key, e in entities.items()}}, len(words)


def lay_out(source: Path, bert: str, model_type: str) -> None:
    """Makes a model folder for this run alone: the package takes any that is not empty for a finished download."""
    import torch

    from likecase.models.torch_file import read_torch_file

    if source.is_file() or not (source / "weights.th").is_file():
        untar(source if source.is_file() else source / f"{model_type}.tar.gz", Path("unpacked"))
        source = Path("unpacked").absolute()
    if not (source / "vocabulary" / f"{model_type}__ner_labels.txt").exists():
        raise ValueError(f"it holds no labels for the model type {model_type}")
    config, on_hub = json.loads((source / "config.json").read_bytes()), HUB_SNAPSHOT.search(bert)
    for part in (config["dataset_reader"]["token_indexers"], config["model"]["embedder"]["token_embedders"]):
        # Another BERT's vocabulary of the same size would load without complaint. PubMedBERT was renamed on the hub.
        names = [part["bert"]["model_name"], *(["/".join(on_hub.groups())] if on_hub else [])]
        if len({name.replace("PubMedBERT", "BiomedBERT") for name in names}) > 1:
            raise ValueError(f"it was trained on {names[0]}, so set `radgraph.bert` to that")
        part["bert"]["model_name"] = bert
    (folder := Path(model_type)).mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocabulary").symlink_to(source / "vocabulary")
    # The package reads with torch's safe reader, which refuses files from before torch 1.6, so it gets a copy.
    torch.save(read_torch_file(source / "weights.th"), folder / "weights.th")
