import json
import re
import shutil

import pandas as pd
import pytest
from PIL import Image

from likecase.core.hashing import hash_file
from likecase.provenance.graph import draw_graph
from likecase.provenance.trace import Table
from tests.support.project import call_here


def test_a_cell_leads_to_its_generations_checkpoint_and_cohort(project):
    traced = json.loads(call_here(project[0], "trace", "mine", "small/sft/image-only", "bleu-4", "--json").stdout)
    table = pd.read_csv(project[0] / "results/metrics/mine.csv").set_index(["system", "metric"])
    assert [cell["value"] for cell in traced["cells"]] == [table.loc[("small/sft/image-only", "bleu-4"), "value"]]
    assert (project[0] / "results" / traced["generations"]).exists()
    rules = [step["rule"] for step in traced["made_from"]]
    assert {"gather_drafts", "align_projector", "build_cohort"} <= set(rules)
    assert rules.count("finetune_generator") == 1
    assert "decompose_concepts" not in rules


def test_a_draft_leads_to_its_prompt_neighbours_and_raw_files(project):
    case = pd.read_parquet(project[0] / "results/cohorts/clinic/cases.parquet").query("split == 'test'").iloc[0]
    words = ["trace", "mine", "small/sft/cemrag", "--case", case["case_id"], "--json"]
    draft = json.loads(call_here(project[0], *words).stdout)["draft"]
    assert "KEYWORDS" in draft["prompt"]
    assert len(draft["neighbours"]) == 3
    assert all(hash_file(project[0] / one["image"]) == one["image_hash"] for one in (draft, *draft["neighbours"]))


def test_an_unknown_name_lists_the_known_ones(project):
    assert (
        "There are: constant, random, copy, consensus"
        in call_here(project[0], "trace", "mine", "cpy", check=False).stderr
    )


def test_the_export_holds_no_text_id_or_path(project, tmp_path):
    call_here(project[0], "trace", "mine", "--export", tmp_path / "p.json", "--graph", tmp_path / "p.dot")
    exported = (tmp_path / "p.json").read_text()
    cases = pd.read_parquet(project[0] / "results/cohorts/clinic/cases.parquet")
    private = [*cases["text"], *cases["case_id"], *cases["image_hash"], str(project[0]), '"host"']
    assert [secret for secret in private if secret in exported] == []
    artefacts = json.loads(exported)["artefacts"]
    assert {parent["folder"] for a in artefacts for parent in a["parents"].values()} < {a["folder"] for a in artefacts}
    edges = {f'"{parent["folder"]}" -> "{a["folder"]}"' for a in artefacts for parent in a["parents"].values()}
    assert set(re.findall(r'".*" -> ".*"', (tmp_path / "p.dot").read_text())) == edges


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_the_graph(project, tmp_path):
    draw_graph(Table(project[0] / "results", "mine").lineage(), tmp_path / "p.png")
    assert Image.open(tmp_path / "p.png").width > 500
