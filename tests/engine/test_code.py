import contextlib
import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from likecase.config.load import layered, resolve
from likecase.core.hashing import hash_file
from likecase.core.home import HOME, PACKAGE
from likecase.engine.artefacts.code import CPU_KERNELS, SCRIPTS, Code, starts_of
from likecase.engine.artefacts.machine import shaping_libraries
from likecase.engine.artefacts.reasons import code_changes
from likecase.engine.planning.run import Run
from likecase.engine.planning.sources import Sources
from tests.support.project import dry, edited_code, idle, stages

SOURCE = """
import math
import numpy as np

def main(x, scale=2):
    if x < 0:
        raise ValueError("negative")
    total = np.sum(x) + math.pi
    return total * scale + 1
"""


def hashed(source, kinds=(), **others):
    code = Code()
    code.files = {"stage/a.py": source.encode()}
    code.files |= {"stage/" + name.replace("__", "/").replace("_", "."): text.encode() for name, text in others.items()}
    return code.hashed(("stage/a.py:main",), frozenset(kinds))


def of_rule(rule, kinds=()):
    return Code().hashed((f"{SCRIPTS}/{rule}.py:main",), frozenset(kinds))


HARMLESS = {
    "a comment": SOURCE.replace("+ 1", "+(1)  # one more"),
    "an error's wording": SOURCE.replace("negative", "below zero"),
    "a docstring and a log line": SOURCE.replace("    if", '    """Adds."""\n    log.info("solving %s", x)\n    if'),
    "import order": SOURCE.replace("import math\nimport numpy as np", "import numpy as np\nimport math"),
    "import spelling": SOURCE.replace("import math", "from math import pi").replace("math.pi", "pi"),
    "annotations": SOURCE.replace("(x, scale=2)", "(x: int, scale: float = 2) -> float").replace(
        "total =", "total: int ="
    ),
    "a local's name": SOURCE.replace("total", "whole"),
    "an unused function": SOURCE + "def spare():\n    pass\n",
}


@pytest.mark.parametrize("same", HARMLESS.values(), ids=HARMLESS)
def test_what_cannot_change_a_result_does_not_count(same):
    assert same != SOURCE
    assert hashed(same).digest == hashed(SOURCE).digest


EDITS = [("+ 1", "+ 2"), ("+ 1", "+ 1.0"), ("<", "<="), ("=2", "=3"), ("np.sum", "np.max"), ("numpy as", "torch as")]


@pytest.mark.parametrize(("old", "new"), [*EDITS, ("total *", "x *"), ("def main", "np.seterr()\ndef main")])
def test_computation_counts(old, new):
    assert hashed(SOURCE.replace(old, new)).digest != hashed(SOURCE).digest


@pytest.mark.parametrize(
    ("statement", "use"),
    [
        ("from likecase.stage.b import LIMIT", "LIMIT"),
        ("from .b import LIMIT as MOST", "MOST"),
        ("from . import b", "b.LIMIT"),
        ("from ..stage import b", "getattr(b, 'LIMIT')"),
        ("import likecase.stage.b", "likecase.stage.b.LIMIT"),
        ("from .c import LIMIT", "LIMIT"),
        ("from .b import *", "LIMIT"),
    ],
)
@pytest.mark.parametrize("layout", ["{}\ndef main():\n    return {}", "def main():\n    {}\n    return {}"])
def test_no_kind_of_import_hides_a_definition(statement, use, layout):
    source, onward = layout.format(statement, use), "from .b import LIMIT"
    assert hashed(source, b_py="LIMIT = 1", c_py=onward).digest != hashed(source, b_py="LIMIT = 2", c_py=onward).digest


def test_moving_a_definition_changes_nothing_but_taking_its_namesake_does():
    source = "from .{} import N\nfrom . import b, c\ndef main():\n    return N, b.N, c.N"
    files = {"b_py": "N = 1", "c_py": "N = 2", "d_py": "from .b import N"}
    assert hashed(source.format("b"), **files).digest == hashed(source.format("d"), **files).digest
    assert (
        hashed("N = 1\ndef main(): return N").digest == hashed("from .b import N\ndef main(): return N", **files).digest
    )
    one, other = (hashed(f"from . import b, c\ndef main(): return {a}.N - {b}.N", **files) for a, b in ("bc", "cb"))
    assert one.digest != other.digest


def test_the_type_of_a_pydantic_field_counts_since_it_converts_values():
    source = "from pydantic import BaseModel\nclass A({}):\n    n: {}\ndef main(): return A"
    assert hashed(source.format("BaseModel", "int")).digest != hashed(source.format("BaseModel", "float")).digest
    assert hashed(source.format("", "int")).digest == hashed(source.format("", "float")).digest


def test_data_files_count_but_their_comments_do_not():
    source = "def main():\n    return open(__file__.replace('a.py', 'words.' + 'yaml'))"
    found = hashed(source, words_yaml="a: 1").digest
    assert hashed(source, words_yaml="a: 1 # why").digest == found != hashed(source, words_yaml="a: 2").digest


def test_only_the_loader_that_is_used_counts():
    source = "def main(kind):\n    return import_module(f'likecase.stage.kinds.{kind}')"
    found = hashed(source, ["x"], kinds__x_py="def load(): ...", kinds__y_py="def load(): ...")
    assert list(found.files) == ["stage/a.py", "stage/kinds/x.py"]


@pytest.mark.parametrize(
    ("rule", "file"),
    [
        ("score_systems", "findings/phrases.yaml"),
        ("render_page", "pages/assets/case.js"),
        ("score_metric", "plugins/worker.py"),
        ("generate_drafts", "config/generators.py"),
        ("request_drafts", "generation/evidence.py"),
        ("generate_drafts", "encoders/kinds/timm.py"),
    ],
)
def test_what_a_stage_reaches_without_a_plain_import(rule, file):
    assert file in of_rule(rule, ["composed", "timm"]).files


def test_a_costly_metrics_code_is_its_own_function_and_not_the_catalogue(tmp_path):
    with dry(tmp_path, layered("iu-gpu", [])) as run:
        jobs = run.planner.plan.jobs.values()
    code = {job.context["metric"]: job.code for job in jobs if job.rule == "score_metric"}
    assert {"scoring/metrics/chexbert.py", "models/torch_file.py"} <= code["chexbert"].keys()
    assert {"scoring/metrics/radgraph.py", "models/untar.py"} <= code["radgraph"].keys() - code["chexbert"].keys()
    assert not [file for own in code.values() for file in own if "catalogue/" in file or "/statistics/" in file]
    [environment] = (job.settings["requirements"] for job in jobs if job.rule == "fetch_environment")
    assert environment["sha256"] == hash_file(HOME / "envs/clinical.txt")
    tables = next(job for job in jobs if job.rule == "score_systems")
    assert {"config/catalogue/metrics.yaml", "scoring/metrics/overlap.py"} <= tables.code.keys()


def test_each_stage_knows_its_own_libraries():
    cider = starts_of("score_systems", {"function": "likecase.scoring.metrics.overlap:score_cider"})
    scores, tuning = (shaping_libraries(one.imported) for one in (Code().hashed(cider), of_rule("finetune_generator")))
    assert "pycocoevalcap" in scores and "torch" not in scores
    assert {"torch", "peft", "transformers"} <= set(tuning) and not {"matplotlib", "pycocoevalcap"} & set(tuning)


@pytest.mark.parametrize("preset", ["demo", "paper-splice"])
def test_the_cpus_kernels_are_in_no_gpu_jobs_fingerprint_or_cache(preset, tmp_path, monkeypatch):
    def jobs(has_gpu):
        monkeypatch.setattr("likecase.engine.planning.run.has_gpu", lambda: has_gpu)
        with contextlib.chdir(tmp_path):
            return Run(stages(), resolve(layered(preset, [])), Sources(walk=False)).planner.plan.jobs

    on_cpu, on_gpu = jobs(False), jobs(True)
    with edited_code(idle(CPU_KERNELS, "use_onednn")):
        assert jobs(True) == on_gpu
        assert {job.rule for folder, job in jobs(False).items() if folder not in on_cpu} >= {"extract_features"}
    cpu, gpu = (next(job for job in own.values() if job.rule == "extract_features") for own in (on_cpu, on_gpu))
    assert next(code_changes(cpu, gpu)) == "device: CPU -> GPU"


def other_pythons():
    found = [*Path.home().glob(".pyenv/versions/3.1[1-9]*/bin/python"), *Path("/usr/bin").glob("python3.1[1-9]")]
    found = [path for path in found if f"3.{sys.version_info.minor}" not in path.parts[-3] + path.name]
    return found or [pytest.param(None, marks=pytest.mark.skip(reason="there is no other Python to compare with"))]


@pytest.mark.parametrize("python", other_pythons(), ids=lambda path: path and path.parts[-3])
def test_the_hashes_are_the_same_under_another_python(python, tmp_path):
    shutil.copytree(Path(yaml.__file__).parent, tmp_path / "yaml")
    program = (
        "import json; from likecase.engine.artefacts.code import Code; code = Code();"
        "print(json.dumps(code.hashed(tuple(f'{name}:*' for name in code.files if name.endswith('.py'))).files))"
    )
    environment = {"PYTHONPATH": f"{PACKAGE.parent}:{tmp_path}", "PYTHONDONTWRITEBYTECODE": "1"}
    ours, theirs = (subprocess.check_output([p, "-c", program], env=environment) for p in (sys.executable, python))
    assert platform.python_version() not in subprocess.check_output([python, "--version"], text=True)
    assert len(json.loads(ours)) > 150
    assert json.loads(ours) == json.loads(theirs)


def test_each_rule_has_the_script_of_its_name():
    working = {name: stage for name, stage in stages().items() if stage.script}
    assert {path.stem for path in (HOME / "workflow/scripts").glob("*.py")} == {s.script for s in working.values()}
    plain = {name: name.removesuffix("_on_gpu").removesuffix("_by_server") for name in working}
    assert all(stage.script == plain[name] for name, stage in working.items() if not stage.publishes)


def test_planning_and_light_scripts_import_no_torch():
    light = {stage.script for stage in stages().values() if stage.script and not stage.loads_model}
    program = "import sys, likecase.engine.snakemake.driver; from likecase.engine.jobs.job import script"
    assert len(light) > 10
    check = "[*map(script, sys.argv[1:])]; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"{program}; {check}", *light], check=True)
