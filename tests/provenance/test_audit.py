import shutil

import pandas as pd
import pytest

from likecase.engine.artefacts.record import RECORD, File, read_record
from likecase.provenance.audit import audit
from tests.support.project import call_here, records


@pytest.fixture
def results(project, tmp_path):
    """A copy without the raw data or the models, as on another machine."""
    return shutil.copytree(project[0] / "results", tmp_path / "results")


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def swap(path):
    shutil.copyfile(next(other for other in path.parents[1].rglob(RECORD) if other != path), path)


def test_the_command_passes_a_moved_folder_and_names_a_flipped_byte(results):
    assert "match their records" in call_here(results.parent, "audit").stdout
    flip(results / "metrics/mine.csv")
    assert "results/metrics/mine.csv" in call_here(results.parent, "audit", check=False).stdout


@pytest.mark.parametrize("damage", [flip, lambda path: path.unlink(), lambda path: path.write_text("another file")])
def test_damage_to_any_file_of_any_artefact_is_named(results, damage):
    names = [name for record in records(results.parent) for name, _ in record.all_files]
    assert len({record.rule for record in records(results.parent)}) >= 16
    for name in names:
        damage(results / name)
    assert {fault.partition(": ")[0] for fault in audit(results).faults} == set(names)


@pytest.mark.parametrize("damage", [flip, lambda path: path.unlink(), swap])
def test_damage_to_a_record_is_named(results, damage):
    folder = records(results.parent, "finetune_generator")[0].folder
    damage(results / folder / RECORD)
    assert any(fault.startswith(f"{folder}/{RECORD}") for fault in audit(results).faults)


def test_a_deleted_artefact_and_a_stray_file_are_named(results):
    index = records(results.parent, "build_index")[0].folder
    shutil.rmtree(results / index)
    (results / "metrics/better.csv").write_text("system,value\n")
    faults = audit(results).faults
    assert any(f"made from {index}, which is missing" in fault for fault in faults)
    assert "metrics/better.csv: no record accounts for this file" in faults


def test_a_leak_is_found_even_where_the_record_vouches_for_it(results):
    (folder,) = [
        r.folder for r in records(results.parent, "rank_neighbours") if r.settings["cases"]["split"] == "train"
    ]
    path = results / folder / "neighbours.parquet"
    pairs = pd.read_parquet(path)
    pairs.loc[0, "neighbour_id"] = pairs.loc[0, "case_id"]
    pairs.to_parquet(path)
    read_record(path.parent).model_copy(update={"files": {path.name: File.at(path)}}).write(path.parent)
    faults = audit(results).faults
    assert f"{folder}/neighbours.parquet: 1 cases break the leak rule" in faults
    assert any("has since been made again" in fault for fault in faults)
