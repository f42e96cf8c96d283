"""Plant a marked name, id and path, and search all that is printed, logged, exported or readable by others."""

import os
import shutil
import stat
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from likecase.cohort.store import read_cases, with_signatures
from tests.support.mixes import ID, MIXES, NAME, PATH
from tests.support.project import call_here, records
from tests.support.trees import write_image

FAILING = "\ndef length(texts, references):\n    return [float(reference) for reference in references]\n"
TOUCH = Path.touch
SWITCHED_OFF = {
    "case.html": mock.patch.object(Path, "touch", lambda path, **_: TOUCH(path)),
    "provenance.json": mock.patch("likecase.provenance.export._public", lambda settings, **_: settings),
    "results/cohorts/clinic/cases.parquet": mock.patch("likecase.engine.planning.run.restrict"),
}
NOT_EXPORTED = {
    "imported": {"theirs": "imported from another tool"},
    "served": {"remote/zero-shot/rag": "runs on a server"},
    "own_models": {"consensus": "encoder is your own function", "own/zero-shot/rag": "generator is your own function"},
}


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def readable_by_others(folder):
    for path in folder.iterdir():
        if path.is_dir() and path.stat().st_mode & (stat.S_IXGRP | stat.S_IXOTH):
            yield from readable_by_others(path)
        elif path.is_file() and path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
            yield path


def where_markers_show(mix):
    """Uses the project as its owner would, and names each place in which a marker reaches anyone else."""
    mix.results.chmod(0o755)
    write_image(mix.folder / "new.png")
    point = "mine/retrieval.k=1" if "sweep" in mix.features else "mine"
    mix.run()
    call_here(mix.folder, "draft", "new.png", "--experiment", point, "--page", "case.html", "--stale", "keep")
    call_here(mix.folder, "trace", "mine", "--export", "provenance.json", "--graph", "lineage.dot")
    call_here(mix.folder, "trace", "mine", "--supplement", "supplement")
    call_here(mix.folder, "figure", point, "--cases", min(mix.scored), "--out", "cases.svg")
    commands = [
        ["table", "mine"],
        ["audit"],
        ["status"],
        ["diff", "mine", "--list"],
        ["trace", point, "copy"],
        ["run", "cohorts"],
    ]
    printed = {" ".join(words): call_here(mix.folder, *words).said for words in commands}
    if "plugins" in mix.features:
        (mix.private / "ideas.py").write_text((mix.private / "ideas.py").read_text() + FAILING)
        printed["a failed run"] = call_here(mix.folder, "run", "metrics", check=False).said
    printed |= {str(log): log.read_text() for log in mix.folder.rglob("*.log")}

    # The owner may see their own paths. Whatever leaves, or is open to others, may not hold those either.
    shutil.rmtree(mix.private)
    (mix.folder / "config.yaml").unlink()
    uploaded = [p for r in records(mix.folder, "finetune_generator") for p in (mix.results / r.folder).iterdir()]
    files = [*uploaded, mix.folder / "provenance.json", *readable_by_others(mix.folder)]
    files += [path for path in (mix.folder / "supplement").rglob("*") if path.is_file()]
    markers = [marker.encode() for marker in (NAME, ID, PATH, str(mix.folder))]
    shown = {str(path.relative_to(mix.folder)) for path in files if any(map(path.read_bytes().__contains__, markers))}
    return shown | {place for place, text in printed.items() if NAME in text or ID in text}


def contents(file):
    """A file's bytes. An archive of arrays is unpacked, and its texts are spelt as other files spell them."""
    if file.suffix != ".npz":
        return file.read_bytes()
    with np.load(file) as arrays:
        return b" ".join(" ".join(a.flat).encode() if a.dtype.kind == "U" else a.tobytes() for a in arrays.values())


def test_no_marker_reaches_anyone_else(mix):
    assert where_markers_show(mix) == set()


def export(mix, system, check=True):
    point = "mine/retrieval.k=1" if "sweep" in mix.features else "mine"
    return call_here(mix.folder, "export", point, "--system", system, "--out", "bundle", "--stale", "keep", check=check)


@pytest.mark.parametrize("mix", [mix for mix in MIXES if "own_models" not in mix], indirect=True, ids="+".join)
def test_a_bundle_holds_no_marker_image_hash_or_signature(mix):
    export(mix, "consensus")
    secrets = {text.encode() for text in (NAME, ID, ID.lower(), PATH, str(mix.folder))}
    for cohort in (mix.results / record.folder for record in records(mix.folder, "build_cohort")):
        cases = with_signatures(read_cases(cohort), cohort)
        secrets |= {*cases["image_hash"].str.encode("ascii"), *cases["signature"]}
    files = [file for file in (mix.folder / "bundle").rglob("*") if file.is_file()]
    assert [file.name for file in files if any(map(contents(file).__contains__, secrets))] == []
    assert "No pneumothorax." in (mix.folder / "bundle/sentences.csv").read_text()
    assert not set(files) & set(readable_by_others(mix.folder))


def test_a_system_that_rests_on_the_users_files_code_or_server_is_not_exported(mix):
    for system, reason in (pair for name in mix.features for pair in NOT_EXPORTED.get(name, {}).items()):
        assert reason in export(mix, system, check=False).said
    assert "patients' reports" in export(mix, "copy", check=False).said and not (mix.folder / "bundle").exists()


@pytest.mark.parametrize("mix", [MIXES[2]], indirect=True)
def test_each_mechanism_is_needed(mix):
    page, export, results = SWITCHED_OFF.values()
    with page, export, results:
        assert SWITCHED_OFF.keys() <= where_markers_show(mix)
