import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.core.errors import UserError
from likecase.readers import tables
from likecase.readers.tables import decode_text, read_table

HEADER = ["image", "text", "patient_id"]
ROWS = [["a.png", "Épanchement à droite; 5 µm, “net”", "007"], ["b.png", 'NA\nsaid "no"', "7"]]


def delimited(rows, delimiter=",", end="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(rows)
    return text.getvalue()


def read(path, data=None, **options):
    if data is not None:
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_table(path, HEADER[:2], optional=HEADER[2:], **options)[HEADER].to_numpy().tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_spreadsheets_export(tmp_path, encoding, delimiter):
    rows = [["Images, with text"], [], [" IMAGE", "Text ", "Patient ID", ""], ROWS[0], ["", "", ""], ROWS[1], []]
    assert read(tmp_path / "a.csv", delimited(rows, delimiter).encode(encoding)) == ROWS


@given(st.text("abc ;éèÉÀçñßüöøµ°±²€œ\u2013\u2019", min_size=1), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_short_texts_are_decoded_exactly(text, encoding):
    text = " ".join(text)
    assert decode_text(text.encode(encoding), "a.csv") == text


@given(st.lists(st.lists(st.text('ab,;\t"\n é'), min_size=2, max_size=2), max_size=5), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, cells, delimiter):
    rows = [["x.png", *row] for row in cells]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    assert read(path, delimited([HEADER, *rows], delimiter)) == [[cell.strip() for cell in row] for row in rows]


def test_other_containers(tmp_path):
    frame = pd.DataFrame(ROWS, columns=[name.upper() for name in HEADER])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    assert read(tmp_path / "a.parquet") == read(tmp_path / "a.xlsx") == ROWS
    assert read(tmp_path / "a.jsonl", frame.to_json(orient="records", lines=True) + "\n") == ROWS
    assert read(tmp_path / "a.csv.gz", gzip.compress(delimited([HEADER, *ROWS]).encode())) == ROWS


def test_numeric_ids_gain_no_decimals_and_lose_no_digits(tmp_path):
    pd.DataFrame({"image": "a", "text": "b", "patient_id": [7, None]}).to_parquet(tmp_path / "a.parquet")
    assert [row[2] for row in read(tmp_path / "a.parquet")] == ["7", ""]
    lines = [
        json.dumps({"image": "a", "text": "b\u2028c", "patient_id": n}, ensure_ascii=False) for n in (2**63 + 1, None)
    ]
    assert [row[2] for row in read(tmp_path / "a.jsonl", "\n".join(lines))] == [str(2**63 + 1), ""]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("cases")
    for row in HEADER, ["a", "b", 7], ["c", "#N/A"]:
        sheet.append(row)
    sheet["C2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [["a", "b", "007"], ["c", "", ""]]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="several sheets"):
        read(tmp_path / "a.xlsx")


def test_a_mapped_column_wins_over_one_with_our_name(tmp_path):
    data = "image,text,Befund,patient_id\na,wrong,right,1\n"
    assert read(tmp_path / "a.csv", data, rename={"text": "befund"}) == [["a", "right", "1"]]
    with pytest.raises(UserError, match="no column `MRN`"):
        read(tmp_path / "a.csv", rename={"patient_id": "MRN"})
    with pytest.raises(UserError, match="one column twice"):
        read(tmp_path / "a.csv", rename={"patient_id": "image"})


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", "image,text\na,secret, words\n", "row 2: 3 cells"),
        ("a.csv", "image,text,patient_id\na,secret\nwords,1\n", "row 2: 2 cells"),
        ("a.csv", 'image,text\na,b\nc,"secret\nd,e\n', "row 3: a quotation mark"),
        ("a.csv", "image,text,TEXT\na,secret,c\n", "two columns"),
        ("a.csv", "image,report\na,secret\n", "no column `text`"),
        ("a.csv", "a,secret\n", "no column `image`, `text`"),
        ("a.csv", "", "no column"),
        ("a.csv", "image,text\n".encode("utf-16-le"), "UTF-8"),
        ("a.csv", b"image,text\na,secret\x81\x8d\n", "UTF-8"),
        ("a.csv.gz", "secret", "Cannot read"),
        ("a.jsonl", '{"image": "a", "text": "secret', "row 1"),
        ("a.jsonl", '{"image": ["a", "b"], "text": "secret"}', "`image` must be one"),
        ("a.xlsx", "secret", "not a workbook"),
        ("a.xls", "secret", "Save it as .xlsx"),
        ("a.parquet", "secret", "Cannot read"),
        ("absent.csv", None, "No such file"),
    ],
)
def test_refusals_name_the_cause_and_quote_no_report(tmp_path, name, data, cause):
    with pytest.raises(UserError, match=cause) as error:
        read(tmp_path / name, data)
    assert "secret" not in str(error.value).replace(str(tmp_path), "")


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="over the limit"):
        read(tmp_path / "a.csv.gz", gzip.compress(b"image,text\n" * 1000))
