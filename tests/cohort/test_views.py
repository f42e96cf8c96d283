import numpy as np
import pandas as pd

from likecase.cohort.phantoms.films import Anatomy, draw_frontal, draw_lateral
from likecase.cohort.views import infer_views


def test_a_few_films_need_no_training(tmp_path):
    rng = np.random.default_rng(0)
    paths = pd.Series([str(tmp_path / f"{n}.png") for n in range(7)])
    for n, path in enumerate(paths[:6]):
        body = Anatomy.random(rng)
        (draw_lateral(body, rng) if n % 2 else draw_frontal(body, [], rng)[0]).save(path)
    assert list(infer_views(paths, workers=1)) == [*["Frontal", "Lateral"] * 3, ""]
    assert list(infer_views(paths[:1], workers=1)) == ["Frontal"]
