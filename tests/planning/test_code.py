import subprocess
import sys

import pytest

from likecase.artefacts.spec import FOLDERS
from likecase.core.home import HOME
from likecase.planning.code import Code

SOURCE = """
def solve(x):
    if x < 0:
        raise ValueError("negative")
    return x + 1
"""


def hashes(source, **others):
    code = Code()
    code.files = {"stage/a.py": source.encode()} | {
        f"stage/{k.replace('_', '.')}": v.encode() for k, v in others.items()
    }
    return code.hashes(None, ["stage/a.py"])


@pytest.mark.parametrize(
    "same",
    [
        SOURCE.replace("x + 1", "(x+1)  # one more"),
        SOURCE.replace("negative", "below zero"),
        SOURCE.replace("    if", '    """Adds."""\n    log.info("solving %s", x)\n    if'),
        "import logging\nlog = logging.getLogger(__name__)\n" + SOURCE,
    ],
)
def test_remarks_do_not_count(same):
    assert hashes(same) == hashes(SOURCE)


@pytest.mark.parametrize("other", [SOURCE.replace("+ 1", "+ 2"), SOURCE.replace("<", "<=")])
def test_computation_counts(other):
    assert hashes(other) != hashes(SOURCE)


def test_late_imports_and_data_files_count_but_their_comments_do_not():
    source = 'def f():\n    from likecase.stage import b\n    return open("words.yaml")'
    found = hashes(source, b_py="", c_py="", words_yaml="a: 1")
    assert list(found) == ["stage/a.py", "stage/b.py", "stage/words.yaml"]
    assert hashes(source, b_py="", words_yaml="a: 1 # why") == found != hashes(source, b_py="", words_yaml="a: 2")


def test_the_labelers_phrases_are_in_the_scores_fingerprint():
    assert "findings/phrases.yaml" in Code().hashes("score_systems")


def test_each_rule_has_its_script_and_folder():
    assert {path.stem for path in (HOME / "workflow/scripts").glob("*.py")} == set(FOLDERS)


def test_planning_and_light_scripts_import_no_torch():
    rules = "\n\n".join(path.read_text() for path in (HOME / "rules").glob("*.smk"))
    blocks = {name: rules.partition(f" {name}:\n")[2].partition("LAUNCH")[0] for name in FOLDERS}
    light = [str(HOME / f"workflow/scripts/{name}.py") for name, block in blocks.items() if "accelerator" not in block]
    program = "import sys, runpy, likecase.planning.run, likecase.cli.main; [*map(runpy.run_path, sys.argv[1:])]"
    assert len(light) > 10
    subprocess.run([sys.executable, "-c", f"{program}; assert 'torch' not in sys.modules", *light], check=True)
