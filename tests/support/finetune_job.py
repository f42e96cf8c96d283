"""One tiny fine-tune, as a function and as a process that can be launched on several ranks or sent a signal."""

import json
import os
import sys
import time
from pathlib import Path

from pydantic import TypeAdapter
from safetensors.torch import load_file

from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.load import built_in_strategy
from likecase.config.training import FineTuning
from likecase.models.feature_cache import FeatureCache
from likecase.records import Evidence
from likecase.training import loop
from likecase.training.finetune import finetune
from likecase.training.generator import TrainingRun
from likecase.training.ranks import this_rank
from likecase.training.step import Options

SETTINGS = FineTuning(epochs=2, batch_size=4, learning_rate=1e-2, lora_rank=4, lora_dropout=0.1)
DECODING = Decoding(max_new_tokens=8)


def run(spec, cases, folder, aligned=None, strategy="cemrag", settings=SETTINGS, **options):
    """Nine training cases leave a last batch of one, so that a second rank has nothing to do in it."""
    out = folder / "out"
    out.mkdir(parents=True, exist_ok=True)
    places = out, folder / "scratch", FeatureCache(folder / "cache"), Options(**options)
    finetune(TrainingRun(spec, built_in_strategy(strategy), DECODING, *places), cases[:9], cases[9:], settings, aligned)
    return out


def weights(out):
    return load_file(out / "projector.safetensors") | load_file(out / "adapter_model.safetensors")


def describe(spec, cases, folder, signal=0, step=0):
    """The command of a job that gets the signal as that step begins. Of several ranks, the launcher gets it."""
    folder.mkdir(exist_ok=True)
    (folder / "job.json").write_text(json.dumps([spec.model_dump(), [case.model_dump() for case in cases]]))
    return [sys.executable, __file__, str(folder), str(int(signal)), str(step)]


def main():
    folder, signal, last = Path(sys.argv[1]), *map(int, sys.argv[2:4])
    rate, rank = loop.learning_rate, this_rank()

    def signalling(settings, step, steps):
        if step == last and rank.is_main:
            os.kill(os.getppid() if rank.total > 1 else os.getpid(), signal)
        # The launcher looks for a signal ten times a second.
        time.sleep(0.5 * (step == last))
        return rate(settings, step, steps)

    loop.learning_rate = signalling
    job = TypeAdapter(tuple[GeneratorSpec, list[Evidence]]).validate_json((folder / "job.json").read_text())
    run(*job, folder, save_seconds=300 if rank.total > 1 else 0)


if __name__ == "__main__":
    from likecase.engine.jobs.ranks import as_rank

    as_rank(main) if sys.argv[4:] else main()
