"""Do the heat maps point at what matters? Run it in a folder with results, on one of their concept artefacts:

    python benchmarks/heatmaps.py results/concepts/NAME [--cases 50]

It runs the masking test on test cases, and on chest phantoms also compares the maps with the drawn findings.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from likecase.artefacts.job import Job
from likecase.artefacts.record import RECORD, Record
from likecase.cohort.store import read_cases, select_cases
from likecase.concepts.store import top_concepts
from likecase.config.encoders import EncoderSpec
from likecase.embeddings.store import read_embeddings
from likecase.encoders.base import Encoder
from likecase.encoders.load import load_encoder
from likecase.heatmaps.explain import explain_image
from likecase.heatmaps.gradeclip import grad_eclip

NAMES = {
    "Cardiomegaly": "cardiomegaly",
    "Consolidation": "consolidation",
    "Lung Lesion": "nodule",
    "Pleural Effusion": "pleural effusion",
    "Pneumothorax": "pneumothorax",
    "Support Devices": "pacemaker",
}
MASKED_SHARE = 0.1
RANDOM_MASKS = 3
TOP = 5


def masking(encoder: Encoder, cases: pd.DataFrame, concepts: list[list[str]]) -> pd.DataFrame:
    """The fall in each concept's cosine when its hottest patches, or as many random ones, become the mean colour."""
    random, rows = torch.Generator().manual_seed(0), []
    for case, named in zip(cases.itertuples(), concepts, strict=True):
        pixels, texts = encoder.read(case.image), normalize(encoder.embed_texts(named))
        maps = grad_eclip(encoder, pixels, texts).cpu()
        noise = torch.rand(RANDOM_MASKS, *maps.shape[1:], generator=random)
        # A trace of noise breaks ties, or a mostly empty map would always mask the same corner.
        masked = [without_hottest(pixels, heat) for heat in [*(maps + 1e-6 * noise[0]), *noise]]
        cosines = normalize(encoder.embed_pixels(torch.stack([pixels, *masked]))) @ texts.T
        falls = cosines[0] - cosines[1:]
        for hottest, chance in zip(falls.diagonal().tolist(), falls[len(named) :].mean(0).tolist(), strict=True):
            rows.append((case.group_id, hottest, chance, hottest - chance, float(hottest > chance)))
    return pd.DataFrame(rows, columns=["group", "hottest", "random", "difference", "hottest wins"])


def without_hottest(pixels: Tensor, heat: Tensor) -> Tensor:
    kept = (heat < heat.flatten().topk(round(MASKED_SHARE * heat.numel())).values[-1]).float()
    return pixels * torch.nn.functional.interpolate(kept[None, None], pixels.shape[1:])[0]


def localisation(encoder: Encoder, cases: pd.DataFrame, embeddings: np.ndarray, root: Path) -> pd.DataFrame:
    """A map's share of mass on the drawn finding, over the finding's share of the area.

    `name` asks with the finding's name. `images` is a control that leaves the text tower out: it asks with the
    difference between the training images that have the finding and those that lack it.
    """
    truth, training = pd.read_csv(root / "truth.csv"), (cases["split"] == "train").to_numpy()
    rows = []
    for observation, drawn in truth.groupby("observation"):
        has = cases["case_id"].isin(drawn["case_id"]).to_numpy()
        direction = torch.tensor(embeddings[training & has].mean(0) - embeddings[training & ~has].mean(0))
        texts = torch.stack([encoder.embed_texts([NAMES[observation]])[0].cpu(), direction])
        for case in drawn.merge(cases[cases["split"] == "test"]).itertuples():
            mask = np.asarray(Image.open(root / case.mask), bool)
            maps = explain_image(
                encoder,
                case.image,
                ["name", "images"],
                directions=dict(zip(["name", "images"], texts.numpy(), strict=True)),
            )
            heats = [heatmap.on_image(*mask.shape[::-1]) for heatmap in maps]
            ratios = [heat[mask].sum() / max(heat.sum(), 1e-9) / mask.mean() for heat in heats]
            rows.append((case.group_id, observation, *ratios))
    return pd.DataFrame(rows, columns=["group", "finding", "name", "images"])


def summarise(table: pd.DataFrame) -> str:
    """Means, with 95% intervals from resampling patients."""
    values = table.set_index("group").select_dtypes("number")
    sums, counts = values.groupby("group").sum().to_numpy(), values.groupby("group").size().to_numpy()
    drawn = np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))
    low, high = np.quantile(sums[drawn].sum(1) / counts[drawn].sum(1)[:, None], [0.025, 0.975], axis=0)
    summary = pd.DataFrame({"mean": values.mean(), "low": low, "high": high, "median": values.median()})
    return f"{len(table)} maps of {len(sums)} patients\n{summary.round(3)}\n"


def report(encoder: Encoder, cases: pd.DataFrame, embeddings: np.ndarray, concepts: Path, limit: int) -> None:
    sample = select_cases(cases, "test", limit)
    print("Masking:", summarise(masking(encoder, sample, top_concepts(concepts, sample["case_id"], TOP))))
    if root := next((up for up in Path(sample["image"][0]).parents if (up / "truth.csv").exists()), None):
        found = localisation(encoder, cases, embeddings, root)
        print("Mass over area:", summarise(found))
        print(found.groupby("finding")[["name", "images"]].mean().join(found["finding"].value_counts()).round(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("concepts", type=Path)
    parser.add_argument("--cases", type=int, default=50, help="at most this many for the masking test")
    asked = parser.parse_args()
    job = Job(Record.model_validate_json((asked.concepts / RECORD).read_bytes()), asked.concepts, 1)
    encoder = load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained"))
    cases = read_cases(job.parent("cohort"))
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"].tolist())
    report(encoder, cases, embeddings, asked.concepts, asked.cases)


if __name__ == "__main__":
    main()
