"""From a user's tables to a row for each image, in our columns."""

import ast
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

    names = {column_key(n): n for theirs in required.values() for _, n, _ in template_parts(theirs) if n is not None}
    flatten = {
        column_key(required.get("image", "image")): images.flatten,
        column_key(required.get("view", "view")): _listed,
    }
    keys = [column_key(ours) for ours in optional]
    table, problems = scan_table(file, [], names, keys, encoding=dataset.encoding, flatten=flatten)
    table = table.reindex(columns=list({*names, *keys}), fill_value="")
    filled = table.mask(table.isin(BLANKS), "")
    rows = pd.DataFrame(dict.fromkeys([*get_args(Column), "reason"], ""), table.index, dtype=str)
    for ours, theirs in ({ours: ours for ours in optional} | required).items():
        rows[ours] = _fill(theirs, table if ours.startswith("where ") else filled, needs_all=ours != "date")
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
    return rows if dataset.images else rows.assign(
        image=rows["image"].mask(rows["image"] == "", rows["case_id"])
    ), problems


def _fill(template: str, table: pd.DataFrame, *, needs_all: bool) -> pd.Series:
    """A template's value in each row. It is blank if its first column is, or with `needs_all` if any is."""
    value, blanks = pd.Series("", table.index, dtype=str), []
    for text, name, pattern in template_parts(template):
        value += text
        if name is not None:
            cells = table[column_key(name)]
            value += (cells := cells.str.extract(f"({pattern})")[0].fillna("") if pattern else cells)
            blanks.append(cells == "")
    return (
        value.str.strip().mask(pd.concat(blanks if needs_all else blanks[:1], axis=1).any(axis=1), "")
        if blanks
        else value
    )


def _listed(cell: Any) -> Any:
    return repr([cell_text(item) for item in cell]) if isinstance(cell, list) else cell


def _items(cell: str) -> list[str]:
    if not (cell.startswith("[") and _LIST.fullmatch(cell)):
        return [cell]
    items = (ast.literal_eval(item.replace("\\/", "/")) if item[0] in "'\"" else "" for item in _ITEM.findall(cell))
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
