"""Runs f1chexbert or radgraph as a script under the clinical environment's Python, in an empty folder of its own.

Of likecase it uses only torch_file.py and untar.py, since the main environment may hold packages that would break
these. It reads one JSON request from stdin and answers in JSON lines: {"item": ...} for each text, then
{"result": ...} or {"error": ...}.
"""

import json
import runpy
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

Message = dict[str, Any]
Work = Callable[[], Iterator[Message]]
# RadGraph's memory grows with the square of a text's length, and a generator that repeats itself writes long texts.
MOST_WORDS = 512


def copy_weights(source: Path, target: Path, entry: str | None = None) -> list[str]:
    """Returns their keys. The packages read with torch's safe reader, which refuses files from before torch 1.6."""
    import torch

    state = runpy.run_path(str(Path(__file__).parents[2] / "models/torch_file.py"))["read_torch_file"](source, entry)
    torch.save({entry: state} if entry else state, target)
    return list(state)


def load_chexbert(request: Message) -> Work:
    # The package's own download lands where it never looks, and the name of its BERT is fixed.
    copied = copy_weights(Path(request["weights"]), Path("chexbert.pth"), "model_state_dict")
    stored = {key.replace("module.", "") for key in copied}
    Path("bert-base-uncased").symlink_to(request["bert"])
    package: Any = import_module("f1chexbert.f1chexbert")
    package.CACHE_DIR = str(Path.cwd())
    labeler = package.F1CheXbert()
    # The package loads whatever keys happen to match, and labels at random with the rest.
    needed = set(labeler.model.state_dict())
    for fault, keys in (("lacks", needed - stored), ("has unexpected", stored - needed)):
        if faulty := sorted(keys - {"bert.embeddings.position_ids"}):
            raise ValueError(f"the checkpoint {fault} weights: {len(faulty)}, such as {faulty[0]}")

    def work() -> Iterator[Message]:
        for text in request["texts"]:
            yield {"item": [None if label == "" else label for label in labeler.get_label(text, "classification")]}
        yield {"result": None}

    return work


def load_radgraph(request: Message) -> Work:
    import torch
    from radgraph import RadGraph
    from radgraph.rewards import compute_reward
    from radgraph.utils import preprocess_reports

    model_type = request["model_type"]
    _lay_out_radgraph(request, Path(model_type))
    model = RadGraph(model_type=model_type, model_cache_dir=str(Path.cwd()))

    def annotate(text: str) -> tuple[Message, bool]:
        words = preprocess_reports([text], model_type)[0]["sentences"][0]
        if not words:
            return {"entities": {}}, False
        cut = len(words) > MOST_WORDS
        # One text a call: given a list, the package leaves out what it cannot annotate.
        with torch.no_grad():
            entities = model([" ".join(words[:MOST_WORDS]) if cut else text])["0"]["entities"]
        # This release matches entities case-sensitively, which its authors have since corrected.
        return {"entities": {key: {**e, "tokens": e["tokens"].lower()} for key, e in entities.items()}}, cut

    def work() -> Iterator[Message]:
        graphs = []
        for text in request["texts"]:
            graph, cut = annotate(text)
            graphs.append(graph)
            yield {"item": cut}
        yield {"result": [compute_reward(graphs[text], graphs[true], "all") for text, true in request["pairs"]]}

    return work


def _lay_out_radgraph(request: Message, folder: Path) -> None:
    """A model folder for this run alone: the package takes any folder that is not empty for a finished download."""
    source = Path(request["weights"])
    if source.is_file():
        runpy.run_path(str(Path(__file__).parents[2] / "models/untar.py"))["untar"](source, Path("unpacked"))
        source = Path("unpacked").absolute()
    if not (source / "vocabulary" / f"{request['model_type']}__ner_labels.txt").exists():
        raise ValueError(f"it holds no labels for the model type {request['model_type']}")
    config = json.loads((source / "config.json").read_bytes())
    for part in (config["dataset_reader"]["token_indexers"], config["model"]["embedder"]["token_embedders"]):
        # Another BERT's vocabulary of the same size would load without complaint. PubMedBERT was renamed on the hub.
        names = {name.replace("PubMedBERT", "BiomedBERT") for name in (part["bert"]["model_name"], request["bert_id"])}
        if request["bert_id"] and len(names) > 1:
            raise ValueError(f"it was trained on {part['bert']['model_name']}, so set `radgraph.bert` to that")
        part["bert"]["model_name"] = request["bert"]
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocabulary").symlink_to(source / "vocabulary")
    copy_weights(source / "weights.th", folder / "weights.th")


def answer(request: Message) -> Iterator[Message]:
    try:
        work = {"CheXbert": load_chexbert, "RadGraph": load_radgraph}[request["model"]](request)
    except Exception as error:
        cause = str(error).strip().partition("\n\n")[0][:400]
        yield {"error": f"cannot load {request['weights']} ({type(error).__name__}: {cause})", "loading": True}
        return
    try:
        yield from work()
    except Exception as error:
        # Its message might quote a report.
        yield {"error": f"failed on a text with {type(error).__name__}", "loading": False}


def main() -> None:
    # The packages print as they go.
    answers, sys.stdout = sys.stdout, sys.stderr
    for message in answer(json.load(sys.stdin)):
        print(json.dumps(message), file=answers, flush=True)


if __name__ == "__main__":
    main()
