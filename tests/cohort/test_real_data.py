import shutil
import subprocess
import sys

import pandas as pd
import pytest

from likecase.cohort.sources import read_candidates
from likecase.config.datasets import Dataset
from tests.support.trees import cohort, write_image


@pytest.fixture(scope="module")
def iu(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("iu")
    subprocess.run([sys.executable, real_data / "unpack", folder], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.slow
def test_iu_in_each_layout(iu, tmp_path):
    dataset = Dataset(format="iu")
    kaggle = cohort(iu / "iu-kaggle", tmp_path, format="iu").cases
    assert (len(kaggle), kaggle["study_id"].nunique()) == (3307, 3199)

    inferred = read_candidates(dataset, iu / "iu-openi", tmp_path, 2).frame
    given = read_candidates(dataset, iu / "iu-kaggle", tmp_path, 2).frame
    both = pd.merge(inferred[inferred["view"] != ""], given, on="case_id")
    agree = both["view_x"] == both["view_y"]
    print(f"{agree.sum()} of {len(both)} inferred views agree")
    assert len(both) > 7400 and agree.mean() >= 0.99

    shutil.copy(iu / "iu-kaggle/indiana_projections.csv", iu / "iu-openi")
    openi = cohort(iu / "iu-openi", tmp_path, format="iu").cases
    assert openi.drop(columns="image").equals(kaggle.drop(columns="image"))


@pytest.mark.slow
def test_archs_captions_over_placeholders(real_data, tmp_path):
    for name in (real_data / "arch/image_paths.txt").read_text().split():
        write_image(tmp_path / "arch" / name, size=8)
    for name in "books_set/captions.json", "pubmed_set/captions.json":
        shutil.copyfile(real_data / "arch" / name, tmp_path / "arch" / name)
    built = cohort(tmp_path / "arch", tmp_path, format="arch")
    print(built.flow, built.cases["group_id"].nunique(), "groups")
    assert len(built.cases) == 7579 - 3 - 7
    for column in "text", "study_id":
        assert built.cases.groupby(column)["group_id"].nunique().max() == 1
    assert built.leaks["groups_in_several_splits"] == []


def test_the_atlas(real_data, tmp_path):
    cases = cohort(real_data / "atlas/cases.csv", tmp_path, format="table", group_by_text=True).cases
    assert (len(cases), cases["patient_id"].nunique()) == (141, 91)
    assert cases.groupby("text")[["group_id", "split"]].nunique().max().max() == 1
