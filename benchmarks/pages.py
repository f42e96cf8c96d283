"""How quickly a large experiment's page is written and used: python benchmarks/pages.py [CASES]

The drafts are made up from the phantoms' wording. Each case has a film of its own, and three neighbours among them.
"""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from likecase.cohort.phantoms.chest import draw_chest
from likecase.cohort.phantoms.reports import PRESENT
from likecase.config.scoring import Scoring
from likecase.pages.experiment import Results, write_experiment_page
from likecase.pages.neighbours import Archive
from likecase.records import Draft, Neighbour, Source, Support
from likecase.scoring.score import score_systems
from likecase.scoring.tables import write_tables

SYSTEMS = [f"model/zero-shot/{number}" for number in range(8)]


def sentences() -> list[str]:
    place = {"side": random.choice(["left", "right"]), "zone": random.choice(["upper", "lower"])}
    return [random.choice(wordings).format(**place) for wordings in random.sample(list(PRESENT.values()), 5)]


def made_up(folder: Path, count: int) -> Results:
    draw_chest(folder, 3, 0)
    film = next(folder.rglob("*.jpg"))
    images = {f"case{row:06}": str(folder / f"{row}.jpg") for row in range(count)}
    reports, ids = {case_id: " ".join(sentences()) for case_id in images}, list(images)
    systems: list[list[Draft]] = [[] for _ in SYSTEMS]
    for case_id, image in images.items():
        shutil.copyfile(film, image)
        near = [Neighbour(case_id=other, score=0.9, text=reports[other]) for other in random.sample(ids, 3)]
        case = {"case_id": case_id, "group_id": case_id, "image": image, "image_hash": "", "neighbours": near}
        case |= {"reference": reports[case_id], "concepts": ["pleural effusion", "chest wall"], "protocol": "made-up"}
        for name, drafts in zip(SYSTEMS, systems, strict=True):
            said = sentences()
            support = [
                Support(sentence=line, status="supported", sources=[Source(case_id=near[0].case_id, sentence=line)])
                for line in said
            ]
            drafts.append(Draft(**case, system=name, text=" ".join(said), support=support, confidence=random.random()))
    write_tables(score_systems([drafts[:30] for drafts in systems], Scoring(metrics=["rouge"])), folder)
    (folder / "flow.csv").write_text(f"step,what,cases,studies,patients\nkept,all,{count},,\n")
    flows = {"made-up": folder / "flow.csv"}
    return Results("large", systems, folder, flows, Archive(images), synthetic=True, chest=True)


def main(folder: Path, count: int) -> None:
    random.seed(0)
    results, out = made_up(folder, count), folder / "page"
    out.mkdir()
    start = time.process_time()
    write_experiment_page(results, out)
    sizes = np.array([path.stat().st_size for path in out.rglob("*.*")]) / 1e6
    print(f"write: {time.process_time() - start:.0f} s of CPU; {len(sizes)} files, {sizes.sum():.0f} MB")
    print(f"index.html: {(out / 'index.html').stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps = {
            "load": lambda: page.goto(f"{(out / 'index.html').as_uri()}#cases"),
            "sort": lambda: page.select_option("[name=order]", "wrong"),
            "search": lambda: page.fill("[name=text]", "left upper"),
            "turn the page": lambda: page.get_by_label("Next page").click(),
        }
        for name, step in steps.items():
            start = time.monotonic()
            step()
            first = page.locator("#rows .id").first.inner_text()
            page.locator(f".frame img[src][alt$={first}]").wait_for()
            print(f"{name}: {time.monotonic() - start:.2f} s until the first case's image shows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 5000)
