"""Writes tiny random CheXbert and RadGraph models, and what the packages' own entry points score with them.

Run by the clinical environment's Python in an empty folder, with {"texts": [...], "references": [...]} on stdin.
"""

import json
import re
import sys
import tarfile
from importlib import import_module
from pathlib import Path

import torch
from radgraph import F1RadGraph, RadGraph
from transformers import BertConfig, BertTokenizer


def write_bert(folder, texts):
    folder.mkdir()
    words = sorted({word for text in texts for word in re.findall(r"\w+|\S", text.lower())})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n")
    BertTokenizer(str(folder / "vocab.txt")).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    # Wide initial weights make the labels depend on the text.
    BertConfig(vocab_size=len(tokens), initializer_range=0.5, **sizes).save_pretrained(folder)


def chexbert_scores(texts, references):
    package = import_module("f1chexbert.f1chexbert")
    state = {f"module.{key}": value for key, value in package.bert_labeler(inference=True).state_dict().items()}
    state["module.bert.embeddings.position_ids"] = torch.arange(512)[None]
    torch.save({"epoch": 1, "model_state_dict": state}, "chexbert.pth")
    torch.save({"model_state_dict": {}}, "empty.pth")
    moments = {"state": {0: {"step": 1, "exp_avg": torch.zeros(2)}}, "param_groups": [{"betas": (0.9, 0.999)}]}
    old = {"model_state_dict": state, "optimizer_state_dict": moments}
    torch.save(old, "before-torch-1.6.pth", _use_new_zipfile_serialization=False)
    package.CACHE_DIR = "."
    _, _, fourteen, five = package.F1CheXbert()(hyps=texts, refs=references)
    return {
        f"chexbert-{average}-f1-{count}": report[f"{average} avg"]["f1-score"]
        for average in ("micro", "macro")
        for count, report in ((14, fourteen), (5, five))
    }


def write_radgraph(folder):
    (folder / "vocabulary").mkdir(parents=True)
    (folder / "vocabulary/non_padded_namespaces.txt").write_text("*labels\n*tags\n")
    (folder / f"vocabulary/{folder.name}__ner_labels.txt").write_text("\nAnatomy::present\nObservation::present\n")
    (folder / f"vocabulary/{folder.name}__relation_labels.txt").write_text("\nmodify\nlocated_at\n")
    bert = {"bert": {"model_name": "bert-base-uncased", "max_length": 512}}
    model = {
        "type": "dygie",
        "embedder": {"token_embedders": bert},
        "initializer": {},
        "module_initializer": {},
        "feature_size": 4,
        "max_span_width": 3,
        "target_task": "relation",
        "feedforward_params": {"num_layers": 1, "hidden_dims": 8, "dropout": 0.0},
        "loss_weights": {"ner": 0.2, "relation": 1.0, "coref": 0.0, "events": 0.0},
        "modules": {
            "ner": {},
            "relation": {"spans_per_word": 0.5},
            "coref": {"spans_per_word": 0.3, "max_antecedents": 10, "coref_prop": 0},
            "events": {
                "trigger_spans_per_word": 0.3,
                "argument_spans_per_word": 0.8,
                "loss_weights": {"trigger": 0.2, "arguments": 1.0},
            },
        },
    }
    config = {"dataset_reader": {"max_span_width": 3, "token_indexers": bert}, "model": model}
    (folder / "config.json").write_text(json.dumps(config))
    torch.save({}, folder / "weights.th")
    # The package builds its network only on the way to loading weights, so the first load saves the random ones.
    network = import_module("radgraph.dygie.models.dygie").DyGIE
    network.load_state_dict = lambda self, *_, **__: torch.save(self.state_dict(), folder / "weights.th")
    F1RadGraph("all", model_type=folder.name, model_cache_dir=".")
    del network.load_state_dict
    with tarfile.open(f"{folder.name}.tar.gz", "w:gz") as archive:
        for path in folder.iterdir():
            archive.add(path, path.name)


def radgraph_scores(texts, references):
    write_radgraph(Path("radgraph-xl"))
    scorer = F1RadGraph("all", model_type="radgraph-xl", model_cache_dir=".")
    rewards = scorer(refs=[text.lower() for text in references], hyps=[text.lower() for text in texts])[1]
    return dict(zip(["simple", "partial", "complete"], rewards, strict=True))


def class_tokens(texts):
    """What the package's first head reads for each text."""
    labeler, read = import_module("f1chexbert.f1chexbert").F1CheXbert(), []
    labeler.model.linear_heads[0].register_forward_pre_hook(lambda _, given: read.append(given[0][0].tolist()))
    for text in texts:
        labeler.get_label(text)
    return dict(zip(texts, read, strict=True))


def original_graphs(texts):
    write_radgraph(Path("radgraph"))
    graphs = RadGraph(model_type="radgraph", model_cache_dir=".")(texts)
    return {text: graphs[str(place)]["entities"] for place, text in enumerate(texts)}


if __name__ == "__main__":
    given = json.load(sys.stdin)
    torch.manual_seed(0)
    write_bert(Path("bert-base-uncased"), given["texts"] + given["references"])
    expected = {"chexbert": chexbert_scores(**given), "radgraph": radgraph_scores(**given)}
    distinct = sorted({*given["texts"], *given["references"]})
    expected["class tokens"] = class_tokens(distinct)
    # A random model finds some of the same relations only in texts that differ in nothing but case.
    expected["graphs"] = original_graphs([*distinct, *(text.lower() for text in distinct)])
    Path("expected.json").write_text(json.dumps(expected))
