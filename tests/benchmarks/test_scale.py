from benchmarks.speed import scale
from likecase.records.store import read_systems


def test_every_stage_runs_on_what_the_ones_before_it_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scale.make_inputs(tmp_path, 150, 16, held_out=0.04)
    for name in scale.STAGES:
        scale.run_stage(tmp_path, name)
        assert any((tmp_path / "results" / name).iterdir()), name
    systems = read_systems(tmp_path / "results/systems")
    assert [(drafts[0].system, len(drafts)) for drafts in systems] == [(name, 6) for name in scale.SYSTEMS]
    assert all(draft.confidence is not None for drafts in systems for draft in drafts)
