import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given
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
    given = encoding if encoding == "cp1252" else None
    rows = [["Images, with text"], [], [" IMAGE", "Text ", "Patient ID", ""], ROWS[0], ["", "", ""], ROWS[1], []]
    assert read(tmp_path / "a.csv", delimited(rows, delimiter).encode(encoding), encoding=given) == ROWS


@given(st.text("abc ;éèÉÀçñßüöøµ°±²€œ\u2013\u2019", min_size=1), st.sampled_from(["utf-8", "utf-16", "utf-16-le"]))
def test_short_texts_are_decoded_exactly(text, encoding):
    text = "id," + text
    assert decode_text(text.encode(encoding), "a.csv") == text


@given(st.lists(st.lists(st.text('ab,;\t"\n é'), min_size=2, max_size=2), max_size=5), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, cells, delimiter):
    assume(delimiter != "\t" or not any({"\t", "\n"} <= set("".join(row)) for row in cells))  # may be ambiguous
    rows = [["x.png", *row] for row in cells]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    assert read(path, delimited([HEADER, *rows], delimiter)) == [[cell.strip() for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("text", "encoding"), [("Płuca", "cp1250"), ("Лёгкие", "cp1251"), ("双肺纹理清晰", "gbk"), ("Cœur", "cp1252")]
)
def test_a_code_page_is_named_and_never_guessed(tmp_path, text, encoding):
    with pytest.raises(UserError, match="`encoding`"):
        read(tmp_path / "a.csv", f"image,text,patient_id\na,{text},1\n".encode(encoding))
    assert read(tmp_path / "a.csv", encoding=encoding) == [["a", text, "1"]]
    with pytest.raises(UserError, match="no encoding `ansii`"):
        read(tmp_path / "a.csv", encoding="ansii")


def test_what_converting_and_joining_files_leaves_behind(tmp_path):
    part = "\ufeffimage,text,patient_id\na,No mass_x000D__x000A_Big heart,1,\n"
    assert read(tmp_path / "a.csv", part * 2) == [["a", "No mass\r\nBig heart", "1"]] * 2


def test_json_as_pandas_writes_it_by_default(tmp_path):
    assert read(tmp_path / "a.json", pd.DataFrame(ROWS, columns=HEADER).to_json()) == ROWS


def test_an_unnamed_column_is_passed_over(tmp_path):
    rows = [[*ROWS[0], ""], [*ROWS[1], "a note"]]
    assert read(tmp_path / "a.csv", delimited([[*HEADER, ""], *rows])) == ROWS
    book = openpyxl.Workbook()
    for row in HEADER, *rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == ROWS


@pytest.mark.parametrize("text", ['"Bat wing" pattern.', ' "Deep sulcus" sign.', '"Never closed', '"A" and "B"'])
def test_quotation_marks_in_plain_tsv_are_text(tmp_path, text):
    rows = [["a", text, "1"], ["b", "Clear.", "2"]]
    data = "".join("\t".join(row) + "\n" for row in [HEADER, *rows])
    assert read(tmp_path / "a.tsv", data) == [["a", text.strip(), "1"], rows[1]]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_lists_and_objects_keyed_by_id(tmp_path, indent):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    for document in records, {"annotations": records}, dict(zip("xy", records, strict=True)):
        assert read(tmp_path / "a.json", json.dumps(document, indent=indent)) == ROWS
    assert list(read_table(tmp_path / "a.json", HEADER)["case_id"]) == ["x", "y"]
    assert read(tmp_path / "a.json", json.dumps(records[0], indent=indent)) == ROWS[:1]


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
        ("a.csv", "image,text,patient_id\na,secret\nwords,1\n", "rows 2, 3: 2 cells"),
        ("a.csv", 'image,text\na,b\nc,"secret\nd,e\n', "row 3: a quotation mark"),
        ("a.csv", "image,text,TEXT\na,secret,c\n", "two columns"),
        ("a.csv", "image,report\na,secret\n", "no column `text`"),
        ("a.csv", "a,secret\n", "no column `image`, `text`"),
        ("a.csv", "", "no column"),
        ("a.csv", "image,text\na,secret\0", "NUL bytes"),
        ("a.csv", "image,text\na,b,secret\nc,d\ne,f,g\n", "rows 2, 4: 3 cells"),
        ("a.csv", "image,text,patient_id,note\na,b,1,\nc,secret, words,2,\n", "row 3: 5 cells"),
        ("a.csv", "image,text,\na,secret, words,\n", "row 2: 4 cells"),
        ("a.tsv", 'image\ttext\na\t"secret\nb\tc\nd\t5"\n', "rows 2 to 4"),
        ("a.tsv", '"image"\t"text"\n"a"\t"secret \\"b\\" c"\n', "row 2: a quotation mark"),
        ("a.json", '{"a": {"image": "a", "text": "secret"}, "a": {}}', "one key twice"),
        ("a.json", '[{"image": "a", "text": "secret\\ud83d"}]', "half a character"),
        ("a.csv", b"image,text\na,secret\x81\x8d\n", "UTF-8"),
        ("a.csv.gz", "secret", "Cannot read"),
        ("a.jsonl", '{"image": "a", "text": "secret', "row 1"),
        ("a.jsonl", '{"image": ["a", "b"], "text": "secret"}', "`image` holds a list"),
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
