"""Reads anyone's table of predictions as systems' drafts."""

from pathlib import Path

from likecase.core.errors import UserError
from likecase.readers.tables import read_table
from likecase.records import Draft


def read_predictions(path: Path) -> list[list[Draft]]:
    """Needs `case_id`, `text` and `reference`. May have `system`, `protocol`, and `group_id` or `patient_id`."""
    table = read_table(
        path, ["case_id", "text", "reference"], optional=["system", "protocol", "group_id", "patient_id"]
    )
    group = next(column for column in ("group_id", "patient_id", "case_id") if column in table)
    for column in ("case_id", "system", group):
        if column in table and (blanks := int((table[column] == "").sum())):
            raise UserError(f"{path}: `{column}` is blank in {blanks:,} of {len(table):,} rows. Fill it in.")
    systems: dict[tuple[str, str], list[Draft]] = {}
    for row in table.to_dict("records"):
        system, protocol = row.get("system", path.stem), row.get("protocol") or "as-given"
        draft = Draft(
            case_id=row["case_id"],
            group_id=row[group],
            image="",
            image_hash="",
            reference=row["reference"],
            text=row["text"],
            system=system,
            protocol=protocol,
        )
        systems.setdefault((system, protocol), []).append(draft)
    return list(systems.values())
