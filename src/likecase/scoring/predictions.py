"""Reads other tools' predictions and references as systems' drafts."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from likecase.cohort.ids import id_key
from likecase.core.errors import UserError
from likecase.core.wording import first_few
from likecase.readers.table_header import column_key
from likecase.records import Draft
from likecase.scoring.cases import align
from likecase.scoring.prediction_files import NAMES, our_columns, possible_ids, read_columns, unwrapped

log = logging.getLogger(__name__)
BY = "by "
"""Starts the name of a column that subgroups are made by."""


def read_texts(path: Path, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> dict[str, str]:
    """One system's texts by case id. `columns` maps `case_id` and `text` to the file's own names."""
    columns, usual = columns or {}, {role: NAMES[role] for role in ("case_id", "text")}
    if unknown := columns.keys() - usual.keys():
        raise UserError(f"`columns` cannot map `{min(unknown)}` for {path}. It maps case_id and text.")
    names = usual | {ours: [theirs] for ours, theirs in columns.items()}
    found = read_columns(path, names, encoding)
    if _has_two_texts(found, columns):
        raise UserError(
            f"{path} has both `text` and `prediction`. Keep one, or name it with `columns: {{text: NAME}}`."
        )
    table = our_columns(path, found, names, columns)
    for role, candidates in names.items():
        if role not in table:
            raise UserError(
                f"{path} has no column `{'` or `'.join(candidates)}`, and each draft needs its case's id and its text. "
                f"Add it, or name yours with `columns: {{{role}: NAME}}`."
            )
    if (repeated := table["case_id"][table["case_id"].duplicated()]).size:
        raise UserError(
            f"{path} has several texts for {(ids := first_few(repeated))}. Keep one for each case, and "
            "give each system a file of its own.",
            private=[ids],
        )
    texts = unwrapped(path, table["text"], found, f"texts of {path.name}", log.warning)
    return dict(zip(table["case_id"], texts, strict=True))


def read_table(
    given: Sequence[tuple[str, Path]],
    references: Path | None,
    columns: str,
    encoding: str | None,
    by: Sequence[str] = (),
) -> tuple[list[list[Draft]], list[str]]:
    """Returns the aligned systems, and what had to be assumed of the files. `columns` is as `--columns` takes it.

    Each file is `given` with its system's name, or a blank. The columns `by` become each draft's `fields`.
    """
    pairs = [[name.strip() for name in pair.split("=", 1)] for pair in columns.split(",") if pair.strip()]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise UserError(f"--columns cannot be {columns!r}. Write OURS=YOURS, as in text=pred,reference=gt.")
    mapping, remarks = {ours.lower(): theirs for ours, theirs in pairs}, list[str]()
    named, paths = [name for name, _ in given], [path for _, path in given]
    # A pipe can be read only once.
    if all(path.is_file() for path in [*paths, references] if path):
        read_predictions(paths, references, mapping, encoding, lambda _: None, header_only=True, by=by)
    return align(read_predictions(paths, references, mapping, encoding, remarks.append, named=named, by=by)), remarks


def read_predictions(
    paths: Sequence[Path],
    references: Path | None = None,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    remark: Callable[[str], None] = log.warning,
    header_only: bool = False,
    named: Sequence[str] = (),
    by: Sequence[str] = (),
) -> list[list[Draft]]:
    """Reads each file as a system, or as the several that it names. `columns` maps our names to the files' own.

    `remark` is told what had to be assumed, for the table's notes. With `header_only` no row is read, so all that can
    come of it is an error about the columns.
    """
    if unknown := columns.keys() - NAMES.keys():
        raise UserError(f"--columns cannot map `{min(unknown)}`. It maps {', '.join(NAMES)}.")
    names = {ours: [columns[ours], *usual] if ours in columns else usual for ours, usual in NAMES.items()}
    names |= {BY + column: [column] for column in by}
    files = {path: read_columns(path, names, encoding, header_only) for path in filter(None, [*paths, references])}
    for theirs in columns.values():
        if not any(column_key(theirs) in table for table in files.values()):
            raise UserError(f"--columns names `{theirs}`, but no file has such a column.")
    # Files are joined on an id that they all have, where there is one. In COCO's files `id` numbers the annotations.
    shared = [name for name in NAMES["case_id"][:-1] if all(column_key(name) in table for table in files.values())]
    names["case_id"] = names["case_id"] if "case_id" in columns else [*shared, *names["case_id"]]
    truth = _references(references, files[references], names, columns) if references else None
    systems: list[list[Draft]] = []
    if references and truth is not None:
        true_ids = possible_ids(files[references], truth)
        truth["reference"] = unwrapped(references, truth["reference"], files[references], "references", remark)
    for path, stem, given in zip_longest(paths, _system_names(paths), named):
        name = given or stem
        if _has_two_texts(files[path], columns):
            raise UserError(f"{path} has both `text` and `prediction`. Say which to score with --columns text=NAME.")
        table = our_columns(path, files[path], names, columns)
        _require(path, table, "text")
        if given and "system" in table:
            table["system"] = given if table["system"].nunique() == 1 else f"{given}/" + table["system"]
        own_ids = possible_ids(files[path], table)
        table["text"] = unwrapped(path, table["text"], files[path], f"texts of {name}", remark)
        if truth is not None:
            if "case_id" not in table or "case_id" not in truth:
                _check_order(path, own_ids, true_ids)
                remark(f"The texts of {name} were paired with the references in order, since a file has no ids.")
            table = _with_references(path, table, truth)
        elif "reference" in table:
            table["reference"] = unwrapped(path, table["reference"], files[path], "references", remark)
        if "study_id" in table and "patient_id" not in table:
            remark("The cases are grouped by study, since no column names their patients.")
        _require(path, table, "reference", " Give the references' own file with --references.")
        systems += _drafts(table, name)
    return systems


def _has_two_texts(table: pd.DataFrame, columns: Mapping[str, str]) -> bool:
    return "text" not in columns and {"text", "prediction"} <= set(table) and columns.get("reference") != "text"


def _references(
    path: Path, table: pd.DataFrame, names: Mapping[str, list[str]], columns: Mapping[str, str]
) -> pd.DataFrame:
    truth = our_columns(path, table, names, columns)
    # Beside columns of unknown meaning, `text` may be anything: in LLaVA's files it is the question.
    if "reference" not in truth and set(table) <= {column_key(name) for own in names.values() for name in own}:
        truth = truth.rename(columns={"text": "reference"})
    _require(path, truth, "reference")
    if "case_id" in truth and (repeated := truth["case_id"][truth["case_id"].duplicated()]).size:
        raise UserError(
            f"{path} has several references for {(ids := first_few(repeated))}. Keep one each.", private=[ids]
        )
    return truth.filter(
        ["case_id", "reference", "patient_id", "study_id", *(name for name in truth if name.startswith(BY))]
    )


def _require(path: Path, table: pd.DataFrame, column: str, advice: str = "") -> None:
    if column not in table:
        raise UserError(f"{path} has no column `{column}`. Name yours with --columns {column}=NAME.{advice}")


def _check_order(path: Path, own: Mapping[str, list[str]], theirs: Mapping[str, list[str]]) -> None:
    """Refuses to pair in order where both files seem to have ids, unless those stand in the same order."""
    if own and theirs and not any(ids in theirs.values() for ids in own.values()):
        raise UserError(
            f"{path} or its references have no column `case_id`, so they would be paired in order, but its "
            f"`{next(iter(own))}` and their `{next(iter(theirs))}` look like ids and differ. Name the ids with "
            "--columns case_id=NAME, or remove such columns if the rows are in the same order."
        )


def _with_references(path: Path, table: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Pairs by id, or in order where either side has no ids."""
    table = table.drop(columns=truth.columns.drop("case_id", errors="ignore"), errors="ignore")
    if "case_id" not in table or "case_id" not in truth:
        systems = table.groupby([table.get(key, pd.Series("", table.index)) for key in ("system", "protocol")])
        if wrong := set(systems.size()) - {len(truth)}:
            raise UserError(
                f"{path} has {min(wrong):,} texts for {len(truth):,} references. Without ids they are paired in "
                "order, so each case needs one line, even if it is blank."
            )
        return table.join(truth.iloc[systems.cumcount()].set_axis(table.index))
    for lacking, having, what in (truth, table, "reference"), (table, truth, "prediction"):
        if (alone := having["case_id"][~having["case_id"].isin(lacking["case_id"])]).size:
            raise UserError(
                f"{path}: there is no {what} for {(ids := first_few(alone))}. Both files must have the same cases. "
                "Give a missing prediction as a blank text, which scores as wrong.",
                private=[ids],
            )
    return table.merge(truth, on="case_id")


def _system_names(paths: Sequence[Path]) -> list[str]:
    """The files' stems or, if those are not all different, their paths from the folder that they share."""
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    shared = os.path.commonpath([path.absolute().parent for path in paths])
    return [str(path.absolute().relative_to(shared)) for path in paths]


def _drafts(table: pd.DataFrame, name: str) -> Iterable[list[Draft]]:
    systems: dict[tuple[str, str], list[Draft]] = {}
    for row in table.to_dict("records"):
        system, protocol = row.get("system", name), row.get("protocol") or "as-given"
        drafts = systems.setdefault((system, protocol), [])
        case_id = row.get("case_id", f"line {len(drafts) + 1}")
        study = f"study {id_key(row['study_id'])}" if row.get("study_id") else case_id
        draft = Draft(
            case_id=case_id,
            group_id=id_key(row["patient_id"]) if "patient_id" in row else study,
            image="",
            image_hash="",
            reference=row["reference"],
            text=row["text"],
            system=system,
            protocol=protocol,
            fields={str(key): value for key, value in row.items() if str(key).startswith(BY)},
        )
        drafts.append(draft)
    return list(systems.values()) or [[]]
