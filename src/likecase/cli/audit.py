"""`likecase audit`."""

from pathlib import Path

from likecase.cli.options import Results
from likecase.core.errors import UserError
from likecase.provenance import audit as checks


def audit(results: Results = Path("results")) -> None:
    found = checks.audit(results)
    if not found.artefacts:
        raise UserError(f"{results} holds no results of likecase.")
    for remark in found.remarks:
        print(f"note: {results}/{remark}")
    for fault in found.faults:
        print(f"FAULT: {results}/{fault}")
    if found.faults:
        raise UserError(
            f"{len(found.faults)} faults. Delete the folder of each artefact at fault (or the file, at a fixed path). "
            "`likecase run` then makes again what its config needs."
        )
    print(f"All {found.files:,} files of {found.artefacts} artefacts match their records.")
