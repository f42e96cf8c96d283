"""Damaged tables are read or refused, in linear time. LIKECASE_FUZZ_SECONDS makes the search longer."""

import contextlib
import gzip
import io
import json
import os
import random
import time
import zipfile

import pandas as pd
import pytest

from likecase.core.errors import UserError
from likecase.readers.tables import read_table

FRAME = pd.DataFrame({"image": ["a.png", "b.png"], "text": ['Cœur, "net"\nnormal', "Clear."], "patient_id": [7, None]})
PIECES = [*(bytes([byte]) for byte in b'",;\t|\r\n\0\xff{}[]:\\ <>9'), b"image", b"text", b"null", b"\\ud800", b"1e999"]


def samples():
    workbook = io.BytesIO()
    FRAME.to_excel(workbook)
    return {
        "a.csv": FRAME.to_csv().encode(),
        "b.csv": FRAME.to_csv(sep=";").encode("utf-16"),
        "a.tsv": FRAME.to_csv(sep="\t").encode(),
        "a.csv.gz": gzip.compress(FRAME.to_csv().encode(), mtime=0),
        "a.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
        "a.json": FRAME.to_json(orient="records", indent=1).encode(),
        "b.json": FRAME.to_json(orient="index").encode(),
        "a.parquet": FRAME.to_parquet(),
        "a.xlsx": workbook.getvalue(),
    }


def damage(data, draw):
    for _ in range(draw.randint(1, 4)):
        at = draw.randrange(len(data) + 1)
        piece = draw.choice([*PIECES, b"", draw.randbytes(1), data[at : at + 20]])
        data = data[:at] + piece + data[at + draw.choice([0, 1, len(piece), 10]) :]
    return data


def damage_member(data, draw):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        chosen = draw.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), draw) if name == chosen else old.read(name))
    return result.getvalue()


def read(path, data):
    path.write_bytes(data)
    start = time.process_time()
    with contextlib.suppress(UserError):
        read_table(path, ["image", "text"], optional=["patient_id"])
    return time.process_time() - start


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_table_is_read_or_refused(tmp_path):
    draw, files = random.Random(0), list(samples().items())
    end, tried = time.monotonic() + float(os.environ.get("LIKECASE_FUZZ_SECONDS", 0)), 0
    while tried < 400 or time.monotonic() < end:
        name, data = draw.choice(files)
        change = damage_member if name.endswith("xlsx") and draw.random() < 0.7 else damage
        assert read(tmp_path / name, change(data, draw)) < 5
        tried += 1
    print(f"{tried:,} files")


GROWING = {
    "wide.csv": lambda n: "image,text," + ",".join(f"c{i}" for i in range(n)) + "\n" + "a,b\n" * n,
    "open.csv": lambda n: 'image,text\na,"' + "b,c\n" * n,
    "quotes.tsv": lambda n: "image\ttext\n" + 'a\t"b" c\n' * n,
    "sparse.jsonl": lambda n: "".join(json.dumps({"image": "a", "text": "b", i: 1}) + "\n" for i in range(n)),
    "deep.json": lambda n: "[" * n,
}


@pytest.mark.parametrize("name", GROWING)
def test_time_is_linear(tmp_path, name):
    small, large = (read(tmp_path / name, GROWING[name](n).encode()) for n in (1000, 8000))
    assert large < 24 * small + 0.2
