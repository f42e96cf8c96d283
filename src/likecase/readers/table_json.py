"""The rows of JSON text: one object a line, a list, or an object keyed by case id or by split."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from likecase.core.errors import UserError
from likecase.readers.table_header import SPARE_COLUMNS, Row, WantedColumns, column_key

SPACE = re.compile(r"\s*")
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def json_rows(path: Path, text: str, wanted: WantedColumns) -> Iterator[Row]:
    """Yields the objects' keys as a header, then their values. An entry's key is `case_id`, a bare text `text`."""
    entries = _documents(path, text)
    if len(entries) == 1:
        entries = list(enumerate(_entries(entries[0][1], wanted), 1))
    records = [(number, _record(entry)) for number, entry in entries]
    keys = dict.fromkeys(key for _, record in records for key in record)
    spare = [key for key in keys if column_key(key) not in wanted.known][:SPARE_COLUMNS]
    header = [key for key in keys if column_key(key) in wanted.known] + spare
    yield 0, header
    yield from ((number, [record.get(key) for key in header]) for number, record in records)


def _documents(path: Path, text: str) -> list[tuple[int, Any]]:
    """Each JSON value in the text, with the number of the line on which it starts."""
    decoder, documents = json.JSONDecoder(object_pairs_hook=_without_repeats), []
    line, start, end = 1, 0, 0
    while (space := SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            document, end = decoder.raw_decode(text, start)
            json.dumps(document, ensure_ascii=False).encode()  # half a surrogate pair parses, but is no text
        except json.JSONDecodeError as error:
            raise UserError(f"{path}, row {error.lineno} is not JSON: {error.msg} column {error.colno}.") from None
        except KeyError:
            raise UserError(f"{path}: an object from row {line} on has one key twice. Remove one of them.") from None
        except (ValueError, RecursionError):
            raise UserError(
                f"{path}: the JSON from row {line} on holds half a character, an endless number or too deep a nesting."
            ) from None
        documents.append((line, document))
    return documents


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise KeyError
    return unique


def _entries(document: Any, wanted: WantedColumns) -> list[Any]:
    """The entries of a file that is one JSON value. COCO's own files keep theirs under `annotations`."""
    if isinstance(document, dict):
        document = document.get("annotations", document)
    if isinstance(document, dict) and document and all(key.lower() in SPLIT_NAMES for key in document):
        parts = ((split, _entries(part, wanted)) for split, part in document.items() if part)
        return [_record(entry) | {"split": split} for split, entries in parts for entry in entries]
    if isinstance(document, dict) and not wanted.is_header(document):
        return [{"case_id": key} | _record(entry) for key, entry in document.items()]
    if isinstance(document, dict) and all(isinstance(column, dict) for column in document.values()):
        rows: dict[str, dict[str, Any]] = {}  # pandas writes an object for each column, by default
        for name, column in document.items():
            for key, value in column.items():
                rows.setdefault(key, {})[name] = value
        return list(rows.values())
    return document if isinstance(document, list) else [document]


def _record(entry: Any) -> dict[str, Any]:
    entry = _unwrap(entry)
    if not isinstance(entry, dict):
        return {"text": entry}
    return {key.strip().lower(): _unwrap(value) for key, value in entry.items()}


def _unwrap(value: Any) -> Any:
    """Takes a value out of the list of one in which captioning tools keep it."""
    return next(iter(value), None) if isinstance(value, list) and len(value) <= 1 else value
