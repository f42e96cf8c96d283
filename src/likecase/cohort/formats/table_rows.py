"""From a user's tables to a row for each image, in our columns."""

import re
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from likecase.cohort.candidates import ATTRIBUTE, FIELD, NOT_CHOSEN
from likecase.cohort.formats.table_images import ImageCells
from likecase.cohort.ids import id_key
from likecase.config.datasets import Column, Dataset, template_parts
from likecase.core.errors import UserError
from likecase.readers.table_header import cell_text, column_key
from likecase.readers.tables import name_rows, scan_table

# What R, pandas, databases and spreadsheets write for an empty cell.
BLANKS = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N"]
# A list in a cell, as JSON, Python or NumPy print it.
_ITEM = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|None|null|nan|NaN""")
# Any other backslash is part of a Windows path that somebody typed.
_ESCAPE = re.compile(r"""\\(?:([\\/'"])|u((?!d[89a-f])[0-9a-f]{4}))""")
_LIST = re.compile(rf"\[(?:[\s,]*(?:{_ITEM.pattern}))*\s*\]")


def table_files(dataset: Dataset, root: Path) -> list[tuple[str, Path]]:
    """Each table, with the split that `path` gives it."""
    if not dataset.tables and root.is_dir():
        raise UserError(f"{root} is a folder. Set the `path` of a `table` data set to the table's file.")
    return [
        (split, file)
        for split, table in (dataset.tables or {"": root}).items()
        for file in ("*" in table.name and sorted(table.parent.glob(table.name))) or [table]
    ]


def scan_rows(dataset: Dataset, root: Path, cache: Path | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The images' rows under their numbers in the table, and the problems that keep the table from being used.

    Images that lie inside a table are unpacked into the `cache`, if one is given. `listed` marks a table of studies.
    """
    files, parts, problems = table_files(dataset, root), [], []
    for split, file in files:
        images = ImageCells(file.parent / Path(dataset.image_root or "").expanduser(), cache, dataset.images)
        rows, faults = _our_columns(dataset, file, images)
        rows, unequal = _one_for_each_image(rows.assign(split=split or rows["split"]))
        names = rows["image"].map(images.name)
        rows["image"] = names.map(images.locate)
        rows["name"] = names
        parts.append(rows if len(files) == 1 else rows.set_axis([f"{number} of {file.name}" for number in rows.index]))
        problems += [fault if len(files) == 1 else f"{file.name}, {fault}" for fault in (*faults, *unequal)]
    rows = pd.concat(parts)
    names = rows.pop("name").mask(lambda name: name == "", [f"entry {n + 1}" for n in range(len(rows))])
    rows["listed"] = rows.index.has_duplicates
    if rows.index.has_duplicates:
        # A row's own id is then its study's, and each of its images goes by its path.
        own = rows["case_id"].mask(rows["case_id"] == "", names.groupby(level=0).transform("first"))
        rows = rows.assign(study_id=rows["study_id"].mask(rows["study_id"] == "", own), case_id="")
    return rows.assign(case_id=rows["case_id"].mask(rows["case_id"] == "", names)), problems


def _our_columns(dataset: Dataset, file: Path, images: ImageCells) -> tuple[pd.DataFrame, list[str]]:
    mapped, where = {str(ours): theirs for ours, theirs in dataset.columns.items()}, dataset.where or {}
    taken = {column_key(theirs) for theirs in mapped.values()}
    required = {"text": "text", **({"image": "image"} if dataset.images else {}), **mapped}
    optional = [ours for ours in get_args(Column) if ours not in required and column_key(ours) not in taken]
    # These may name a column that has a role by either of its names.
    by_role = {column_key(ours): theirs for ours, theirs in mapped.items() if column_key(ours) not in taken}
    for start, named in (FIELD, dataset.fields), (ATTRIBUTE, dataset.attributes), ("where ", {n: n for n in where}):
        required |= {start + ours: by_role.get(column_key(name), name) for ours, name in (named or {}).items()}
    for field in dataset.fields or {}:
        if column_key(required[FIELD + field]) == column_key(required["text"]):
            raise UserError(f"The field `{field}` is the text that is to be drafted. Take it out of `fields`.")

    names = {
        _key(name): name for theirs in required.values() for _, name, _ in template_parts(theirs) if name is not None
    }
    image, view = (required.get(ours, ours) for ours in ("image", "view"))
    flatten = {_key(image): images.flatten, _key(view): _listed, "view": _listed, "image": images.flatten}
    # A column that is only called `date` may hold anything, so it is taken from the spare ones, which nothing checks.
    checked = [ours for ours in optional if ours != "date" and _key(ours) not in names]
    table, problems = scan_table(file, [], names, checked, encoding=dataset.encoding, flatten=flatten)
    table = table.assign(**{_key(ours): table.get(ours, "") for ours in optional if _key(ours) not in names})
    table = table.filter(like="column ")
    filled = table.mask(table.isin(BLANKS), "")
    rows = pd.DataFrame(dict.fromkeys([*get_args(Column), "reason"], ""), table.index, dtype=str)
    for ours, theirs in ({ours: ours for ours in optional} | required).items():
        rows[ours] = _fill(theirs, table if ours.startswith(("where ", ATTRIBUTE)) else filled, ours)
        if len(rows) and (rows[ours] == "").all() and any(pattern for *_, pattern in template_parts(theirs)):
            problems.append(f"every row: the pattern for `{ours}` in `columns` matches nothing.")
    for name, values in where.items():
        allowed = [id_key(str(value)) for value in (values if isinstance(values, list) else [values])]
        rows.loc[~rows.pop(f"where {name}").map(id_key).isin(allowed), "reason"] = NOT_CHOSEN
    for column in "case_id", "patient_id", "study_id":
        rounded = rows[column].str.contains(r"(?:^|[^\w.,])\d(?:[.,]\d+)?[Ee]\+\d+\b") & (rows["reason"] == "")
        if rounded.any():
            problems.append(
                f"{name_rows(rows.index[rounded])}: a spreadsheet has rounded ids in `{column}`. "
                "Export the table again with that column as text."
            )
    if not dataset.images:
        rows["image"] = rows["image"].mask(rows["image"] == "", rows["case_id"])
    return rows, problems


def _key(column: str) -> str:
    return f"column {column_key(column)}"


def _fill(template: str, table: pd.DataFrame, ours: str) -> pd.Series:
    """A template's value in each row. A blank column makes it blank, but a date may lack its time and a text a part."""
    value, blanks = pd.Series("", table.index, dtype=str), pd.DataFrame(index=table.index)
    for place, (text, name, pattern) in enumerate(template_parts(template)):
        value += text
        if name is not None:
            cells = _matches(table[_key(name)], pattern) if pattern else table[_key(name)]
            value, blanks[place] = value + cells, cells == ""
    needed = blanks.iloc[:, :1] if ours == "date" else blanks
    return value.str.strip().mask(needed.all(axis=1) if ours == "text" else needed.any(axis=1), "")


def _matches(cells: pd.Series, pattern: str) -> pd.Series:
    return pd.Series(
        [found[0] if found else "" for found in map(re.compile(pattern).search, cells.tolist())], cells.index, str
    )


def _listed(cell: Any) -> Any:
    return repr([cell_text(item) for item in cell]) if isinstance(cell, list) else cell


def _items(cell: str) -> list[str]:
    if not (cell.startswith("[") and _LIST.fullmatch(cell)):
        return [cell]
    quoted = (item[1:-1] if item[0] in "'\"" else "" for item in _ITEM.findall(cell))
    items = (_ESCAPE.sub(lambda escape: escape[1] or chr(int(escape[2], 16)), item) for item in quoted)
    return ["" if item in BLANKS else cell_text(item) for item in items] or [""]


def _one_for_each_image(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Repeats a row for each image that it lists, with that image's view."""
    if not (rows["image"].str.startswith("[") | rows["view"].str.startswith("[")).any():
        return rows, []
    images = [_items(cell) for cell in rows["image"].tolist()]
    views = [_items(cell) if cell else [""] * len(own) for cell, own in zip(rows["view"].tolist(), images, strict=True)]
    equal = pd.Series([len(one) == len(other) for one, other in zip(images, views, strict=True)], rows.index)
    fault = (
        f"{name_rows(rows.index[~equal])}: the lists of images and of views differ in length. Give each image a view."
    )
    rows = rows.assign(image=images, view=views)[equal].explode(["image", "view"]).astype(str)
    return rows, [] if equal.all() else [fault]
