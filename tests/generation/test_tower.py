from dataclasses import replace

import torch

from likecase.generation.load import build_generator
from likecase.generation.tower import TowerFeatures
from likecase.models.feature_cache import FeatureCache
from tests.support.generator_zoo import cases, spec_of


def test_a_job_that_starts_while_another_fills_the_cache_waits_for_nothing_and_they_share_the_work(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("likecase.generation.tower.BLOCK", 2)
    vision, computed = build_generator(spec_of("composed"), "cpu").vision, []

    def job(tower):
        return TowerFeatures(replace(vision, tower=tower), torch.device("cpu"), FeatureCache(tmp_path), 1)

    def overtaken(pixels):
        computed.append(len(pixels))
        job(vision.tower).store(cases(9))
        return vision.tower(pixels)

    first = job(overtaken)
    first.store(cases(9))
    assert 1 <= sum(computed) <= 2
    assert torch.equal(first.get(cases(9)), TowerFeatures(vision, torch.device("cpu"), None, 1).get(cases(9)))
