import base64
import html
import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image

from likecase import NOTICE
from likecase.heatmaps.store import HeatMaps
from likecase.pages.case import write_case_page
from likecase.pages.experiment import write_experiment_page
from likecase.pages.neighbours import MOST_NEIGHBOURS
from likecase.pages.scores import interval_plots
from likecase.records import Neighbour
from tests.support.pages import HOSTILE, checked_draft, draft, grey_image, results


def data_of(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text(encoding="utf-8"), re.DOTALL)[1])


def decoded(url):
    return base64.b64decode(url.partition(",")[2])


def test_a_case_page_keeps_a_query_apart_from_an_archive_case_of_the_same_id(tmp_path):
    own, other = grey_image(tmp_path / "a.png", 40, (2000, 1000)), grey_image(tmp_path / "b.png", 200)
    write_case_page(tmp_path / "page.html", [checked_draft(own, case_id="old")], {"old": other})
    data = data_of(tmp_path / "page.html")
    case, pictures = data["cases"][0], [Image.open(io.BytesIO(decoded(url))) for url in data["parts"]["images-0"]]
    shown = pictures[case["image"]], pictures[case["neighbours"][0]["image"]]
    assert [(image.size, image.getpixel((0, 0))) for image in shown] == [((512, 256), 40), ((224, 112), 200)]


def test_neither_a_file_name_nor_its_comment_enters_a_page(tmp_path):
    Image.new("L", (64, 64)).save(tmp_path / "surname.jpg", comment=b"surname")
    write_case_page(tmp_path / "page.html", [draft(str(tmp_path / "surname.jpg"))], {})
    assert "surname" not in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert b"surname" not in decoded(data_of(tmp_path / "page.html")["parts"]["images-0"][0])


def test_unreadable_images_and_surplus_neighbours_are_counted(tmp_path, caplog):
    neighbours = [Neighbour(case_id=str(number), score=0, text="") for number in range(MOST_NEIGHBOURS + 2)]
    write_case_page(tmp_path / "page.html", [draft(str(tmp_path / "gone.png"), neighbours=neighbours)], {})
    assert "1 of 1 images could not be read" in caplog.text
    assert data_of(tmp_path / "page.html")["cases"][0]["drafts"][0]["neighbours_left_out"] == 2


def test_users_text_stays_text(tmp_path):
    write_case_page(tmp_path / "page.html", [draft("", text=HOSTILE, reference=HOSTILE)], {}, title=HOSTILE)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count("<script") == page.count("</script") == 2
    assert data_of(tmp_path / "page.html")["cases"][0]["reference"] == HOSTILE


def test_an_experiment_page_says_what_it_holds_and_shows_every_plot(tmp_path):
    shown = results(tmp_path / "made", heatmaps=[HeatMaps(skipped="It has no attention.")], plots={"tuning": tmp_path})
    grey_image(shown.scores / "anything.png")
    grey_image(shown.scores / "reliability.png")
    grey_image(tmp_path / "loss.png")
    for synthetic, label in ((False, "holds patient text and images"), (True, "Synthetic data")):
        shown.synthetic, out = synthetic, tmp_path / str(synthetic)
        out.mkdir()
        write_experiment_page(shown, out)
        page = (out / "index.html").read_text(encoding="utf-8")
        assert all(text in page for text in (NOTICE, label, "It has no attention.", "&lt;b&gt;films", "1,200"))
        assert page.count('src="data:image/png') == 3
        assert "follows the grey diagonal" in page
        assert not re.search("https?://", page)


@pytest.mark.parametrize(
    ("split", "size", "said"),
    [("test", 31, ["14 of the cohort's 31 test cases"]), ("all", 31, ["14 of the cohort's 31 cases"]), ("val", 14, [])],
)
def test_a_page_and_its_summary_say_when_limit_left_cases_unscored(tmp_path, split, size, said):
    write_experiment_page(results(tmp_path / "made", 14, split=split, split_size=size), tmp_path)
    for name in ("index.html", "summary.json"):
        text = html.unescape((tmp_path / name).read_text(encoding="utf-8"))
        assert re.findall("Scored: (.*?), a seeded sample set by limit.test", text) == said


def test_an_interval_plot_starts_at_zero_and_copes_without_intervals():
    rows = [("copy", 0.3, 0.15, 0.6), ("imported", 0.45, None, None)]
    metrics = pd.DataFrame(rows, columns=["system", "value", "ci_low", "ci_high"])
    metrics = metrics.assign(metric="bleu-4", protocol="p", lower_is_better=False)
    (plot,) = interval_plots(metrics, pd.DataFrame(columns=["p_holm"]))
    assert plot["axis"] == ["0", "0.6"]
    places = [(row["low"], row["at"], row["high"], row["baseline"]) for row in plot["rows"]]
    assert places == [(25, 50, 100, True), (75, 75, 75, False)]


def test_the_axis_of_a_score_ends_at_one():
    row = {"system": "a", "protocol": "p", "metric": "findings-micro-f1-14", "value": 0.9, "ci_low": 0.7, "ci_high": 1}
    (plot,) = interval_plots(pd.DataFrame([row]), pd.DataFrame(columns=["p_holm"]))
    assert (plot["axis"], plot["rows"][0]["high"]) == (["0", "1"], 100)


def test_rendering_imports_no_torch():
    check = "import sys, likecase.pages.experiment; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
