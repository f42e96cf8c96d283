"""Reads anyone's table of predictions as systems' drafts."""

from pathlib import Path

from likecase.cohort.ids import id_key
from likecase.core.errors import UserError
from likecase.readers.tables import read_table
from likecase.records import Draft

# The first that a table has is used. They match whatever their case, spaces and punctuation.
PATIENT_COLUMNS = [
    *("group_id", "patient_id", "subject_id", "patient", "subject", "mrn", "patient_mrn", "medical_record_number"),
    *(
        "pat_id",
        "pt_id",
        "pid",
        "subj_id",
        "patient_number",
        "patient_no",
        "participant_id",
        "participant",
        "person_id",
    ),
]


def read_predictions(path: Path) -> list[list[Draft]]:
    """Reads `case_id`, `text` and `reference`, and any `system`, `protocol` and patient column."""
    table = read_table(path, ["case_id", "text", "reference"], optional=["system", "protocol", *PATIENT_COLUMNS])
    group = next(column for column in (*PATIENT_COLUMNS, "case_id") if column in table)
    for column in ("case_id", "system", group):
        if column in table and (blanks := int((table[column] == "").sum())):
            raise UserError(f"{path}: `{column}` is blank in {blanks:,} of {len(table):,} rows. Fill it in.")
    systems: dict[tuple[str, str], list[Draft]] = {}
    for row in table.to_dict("records"):
        system, protocol = row.get("system", path.stem), row.get("protocol") or "as-given"
        draft = Draft(
            case_id=row["case_id"],
            group_id=row[group] if group == "case_id" else id_key(row[group]),
            image="",
            image_hash="",
            reference=row["reference"],
            text=row["text"],
            system=system,
            protocol=protocol,
        )
        systems.setdefault((system, protocol), []).append(draft)
    return list(systems.values())
