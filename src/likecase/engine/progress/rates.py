"""What each rule roughly costs, for a results folder that has no record of it yet.

CPU figures are fitted to IU X-ray and the demo on one core of an AMD EPYC, where those run the rule, and are otherwise
guesses. GPU figures are not measured: fine-tuning is modelled for an A100 by the benchmark `gpu-cost`,
alignment is its shortest fine-tune, and the rest are guesses.
"""

import re
from typing import NamedTuple


class Rate(NamedTuple):
    start: float = 0.6
    """Seconds before the first case."""
    cpu: float = 0.0003
    """CPU seconds for each case, on a machine without a GPU."""
    gpu: float = 0.0003
    """GPU seconds for each case."""
    kb: float = 1
    """Disk for each case."""
    billions: float = 0
    """If set, `cpu` and `gpu` are for each billion parameters, and a model of unknown size is taken to have these."""
    cache_kb: float = 0
    """Tower features for each case, which the jobs of one tower share."""


RATES = {
    "draw_phantoms": Rate(1.5, 0),
    "build_cohort": Rate(cpu=0.003),
    "extract_features": Rate(4, 3.5, 0.1, 1.6, billions=0.086, cache_kb=1.6),
    "pair_encoder": Rate(4, 0.014, 0.001, 0.1),
    "adapt_encoder": Rate(6, 12, 0.3, 0.1, billions=0.086),
    "predict_concepts": Rate(1.5, 0.004),
    "decompose_concepts": Rate(3.5, kb=0.3),
    "ablate_concepts": Rate(4, 0.001, kb=0.1),
    "explain_concepts": Rate(5, 0, 0, 0.2),
    "find_neighbours": Rate(kb=0.3),
    "fit_probes": Rate(1.3, 0.0012),
    "fit_grounding": Rate(2, 0.01, kb=1.5),
    "draft_consensus": Rate(1.1, 0.035, kb=5),
    "align_projector": Rate(6, 3, 0.006, 0.1, billions=1, cache_kb=100),
    "finetune_generator": Rate(6, 5, 0.016, 1.5, billions=1, cache_kb=100),
    "generate_drafts": Rate(5, 3.9, 0.04, 2, billions=1, cache_kb=2000),
    "request_drafts": Rate(1.5, 0.02, kb=2),
    "collect_systems": Rate(1.2, 0.002, kb=4),
    "embed_reports": Rate(4, 0.01, 0.001),
    "score_bertscore": Rate(6, 0.3, 0.005),
    "label_chexbert": Rate(15, 0.1, 0.005),
    "score_radgraph": Rate(30, 0.5, 0.05),
    "score_systems": Rate(1.5, kb=0.1),
    "render_page": Rate(1, 0.002, kb=13),
    "publish_results": Rate(0.2, 0, kb=5),
}
OTHER_RULE, OTHER_RULE_WITH_A_MODEL = Rate(), Rate(5, 0.02, 0.002)

# Billions of parameters, for models whose names do not say. A tower counts once for each 224 x 224 pixels.
BILLIONS = {
    "dinov2-small": 0.022,
    "swint": 0.028,
    "pathdino": 0.05,
    "dinov2-large": 0.3,
    "uni": 0.3,
    "uni2": 0.68,
    "virchow2?": 0.63,
    "conch": 0.35,
    "clip-vit-large-patch14-336": 0.68,
    "phi-4": 14.7,
}


def billions_of(model: str) -> float:
    """A model's size as its name gives it, or 0."""
    if size := re.search(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([bm])(?![a-z0-9])", model.lower()):
        return float(size[1]) / (1000 if size[2] == "m" else 1)
    return next((n for name, n in BILLIONS.items() if re.search(rf"\b{name}(?![a-z0-9])", model.lower())), 0)
