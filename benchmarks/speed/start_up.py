"""`python start_up.py FOLDER` does what that artefact's job did before its work, and prints the CPU seconds.

Libraries import much of their code only as a model loads. So the model is loaded twice, and the second time counts as
the load.
"""

import importlib
import json
import runpy
import sys
import time
from collections.abc import Callable
from typing import Any

from likecase.artefacts.job import Job
from likecase.artefacts.launch import collect_less, set_environment
from likecase.artefacts.record import RESULTS, require_record
from likecase.config.base import Weights
from likecase.config.encoders import EncoderSpec
from likecase.config.generators import GeneratorSpec
from likecase.core.home import HOME


def load_model(job: Job, script: dict[str, Any]) -> None:
    def function(module: str, name: str) -> Callable[..., Any]:
        return getattr(importlib.import_module(f"likecase.{module}"), name)

    if "load_encoder" in script:
        script["load_encoder"](job.setting("encoder", EncoderSpec), job.parent_if_any("trained"))
    elif "load_generator" in script:
        script["load_generator"](job.setting("generator", GeneratorSpec), job.parent_if_any("checkpoint"))
    elif "finetune" in script or "align_projector" in script:
        function("generation.load", "build_generator")(job.setting("generator", GeneratorSpec))
    elif "train_heads" in script:
        function("encoders.kinds.paired", "load_text_tower")(job.setting("encoder", EncoderSpec))
    elif "embed_texts" in script:
        script["embed_texts"]([], job.setting("cosine_model", Weights))


def main() -> None:
    collect_less()
    set_environment()
    folder = RESULTS / sys.argv[1]
    job = Job(require_record(RESULTS, sys.argv[1]), folder, 1)
    script = runpy.run_path(str(HOME / "workflow/scripts" / f"{job.record.rule}.py"))
    load_model(job, script)
    first = time.process_time()
    load_model(job, script)
    load = time.process_time() - first
    print(json.dumps({"imports": first - load, "model_loads": load}))


if __name__ == "__main__":
    main()
