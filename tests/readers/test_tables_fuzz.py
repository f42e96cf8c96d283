"""Damaged tables are read or refused, in linear time."""

import contextlib
import gzip
import io
import json
import zipfile

import pandas as pd
import pytest

from likecase.core.errors import UserError
from likecase.readers.tables import read_table
from tests.support.fuzz import damage, fuzz, is_linear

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
        "c.json": FRAME.to_json().encode(),
        "a.parquet": FRAME.to_parquet(),
        "a.xlsx": workbook.getvalue(),
    }


def damage_member(data, draw):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        chosen = draw.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), PIECES, draw) if name == chosen else old.read(name))
    return result.getvalue()


@pytest.fixture
def read(tmp_path):
    def read_or_refuse(name, data):
        (tmp_path / name).write_bytes(data)
        with contextlib.suppress(UserError):
            read_table(tmp_path / name, ["image", "text"], optional=["patient_id"])

    return read_or_refuse


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_table_is_read_or_refused(read):
    files = list(samples().items())

    def make(draw):
        name, data = draw.choice(files)
        in_member = name.endswith("xlsx") and draw.random() < 0.7
        return name, damage_member(data, draw) if in_member else damage(data, PIECES, draw)

    fuzz(read, make)


GROWING = {
    "wide.csv": lambda n: "image,text," + ",".join(f"c{i}" for i in range(n)) + "\n" + "a,b\n" * n,
    "open.csv": lambda n: 'image,text\na,"' + "b,c\n" * n,
    "quotes.tsv": lambda n: "image\ttext\n" + 'a\t"b" c\n' * n,
    "sparse.jsonl": lambda n: "".join(json.dumps({"image": "a", "text": "b", i: 1}) + "\n" for i in range(n)),
    "deep.json": lambda n: "[" * n,
}


@pytest.mark.parametrize("name", GROWING)
def test_time_is_linear(read, name):
    assert is_linear(read, name, *(GROWING[name](n).encode() for n in (1000, 8000)))
