"""CheXbert's labels and SembScore, through the f1chexbert package. This runs in a worker, in an empty folder."""

from importlib import import_module
from pathlib import Path
from typing import Any

from likecase.core.progress import Progress
from likecase.findings.observations import OBSERVATIONS
from likecase.plugins.failures import loading


def score(texts: list[str], references: list[str], weights: str, bert: str) -> list[list[int | None]]:
    """Returns the labels of each text and then of its reference: 1 positive, 0 negative, -1 uncertain, or None."""
    with loading(f"CheXbert from {weights}"):
        labeler = _load(Path(weights), bert)
    labels: dict[str, list[int | None]] = {text: [None] * len(OBSERVATIONS) for text in (*texts, *references)}
    progress = Progress("CheXbert texts", len(labels))
    for text in labels:
        if text.strip():
            labels[text] = [None if label == "" else label for label in labeler.get_label(text, "classification")]
        progress.advance()
    return [labels[text] + labels[reference] for text, reference in zip(texts, references, strict=True)]


def score_embeddings(texts: list[str], references: list[str], weights: str, bert: str) -> list[float]:
    """SembScore: the cosine of the two texts' last class tokens, from which CheXbert reads its labels."""
    import torch

    with loading(f"CheXbert from {weights}"):
        labeler = _load(Path(weights), bert)
    states: list[torch.Tensor] = []
    labeler.model.bert.register_forward_hook(lambda _module, _given, output: states.append(output[0][0, 0]))
    distinct = dict.fromkeys([*texts, *references])
    vectors, progress = {}, Progress("CheXbert texts", len(distinct))
    for text in distinct:
        labeler.get_label(text)
        vectors[text] = torch.nn.functional.normalize(states.pop(), dim=0).cpu()
        progress.advance()
    return [float(vectors[text] @ vectors[reference]) for text, reference in zip(texts, references, strict=True)]


def _load(weights: Path, bert: str) -> Any:
    import torch

    from likecase.models.torch_file import read_torch_file

    # The package reads with torch's safe reader, which refuses files from before torch 1.6, so it gets a copy.
    state = read_torch_file(weights / "chexbert.pth" if weights.is_dir() else weights, "model_state_dict")
    torch.save({"model_state_dict": state}, "chexbert.pth")
    stored = {key.replace("module.", "") for key in state}
    del state
    # The package's own download lands where it never looks, and the name of its BERT is fixed.
    Path("bert-base-uncased").symlink_to(bert)
    package: Any = import_module("f1chexbert.f1chexbert")
    package.CACHE_DIR = str(Path.cwd())
    labeler = package.F1CheXbert()
    # The package loads whatever keys happen to match, and labels at random with the rest.
    needed = set(labeler.model.state_dict())
    for fault, keys in (("lacks", needed - stored), ("has unexpected", stored - needed)):
        if faulty := sorted(keys - {"bert.embeddings.position_ids"}):
            raise ValueError(f"the checkpoint {fault} weights: {len(faulty)}, such as {faulty[0]}")
    return labeler
