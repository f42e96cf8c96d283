"""One tiny fine-tune, as a function and as a process that can be launched on several ranks or killed."""

import json
import os
import signal
import sys
from pathlib import Path

import torch
from pydantic import TypeAdapter

from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.load import built_in_strategy
from likecase.config.training import FineTuning
from likecase.models.feature_cache import FeatureCache
from likecase.records import Evidence
from likecase.training import loop
from likecase.training.finetune import finetune

SETTINGS = FineTuning(epochs=2, batch_size=4, learning_rate=1e-2, lora_rank=4, lora_dropout=0.1)
DECODING = Decoding(max_new_tokens=8)


def run(spec, cases, folder, aligned=None, strategy="cemrag", settings=SETTINGS):
    """Nine training cases leave a last batch of one, so that a second rank has nothing to do in it."""
    out = folder / "out"
    out.mkdir(parents=True, exist_ok=True)
    options = {"scratch": folder / "scratch", "cache": FeatureCache(folder / "cache"), "micro_batch": 2, "workers": 1}
    finetune(spec, aligned, cases[:9], cases[9:], built_in_strategy(strategy), settings, DECODING, out, **options)
    return out


def describe(spec, cases, folder):
    folder.mkdir()
    (folder / "job.json").write_text(json.dumps([spec.model_dump(), [case.model_dump() for case in cases]]))
    return [__file__, str(folder)]


def die_in_step(last):
    rate = loop.learning_rate
    loop.CHECKPOINT_SECONDS = 0
    loop.learning_rate = lambda *args: os.kill(os.getpid(), signal.SIGKILL) if args[1] == last else rate(*args)


if __name__ == "__main__":
    if sys.argv[2:]:
        die_in_step(int(sys.argv[2]))
    if "RANK" in os.environ:
        # The ranks meet in a file, so that no port is opened beyond the loopback interface.
        meeting = Path(sys.argv[1], "meeting").as_uri()
        torch.distributed.init_process_group("gloo", meeting, world_size=2, rank=int(os.environ["RANK"]))
    job = TypeAdapter(tuple[GeneratorSpec, list[Evidence]]).validate_json(Path(sys.argv[1], "job.json").read_text())
    run(*job, Path(sys.argv[1]))
