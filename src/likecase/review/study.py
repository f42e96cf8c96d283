"""A study's SQLite file: its own copy of every text and image shown, and each answer as it is given."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from likecase.core.errors import UserError
from likecase.core.files import atomic_write
from likecase.records import Draft
from likecase.review.protocol import Answers, Plan

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"LkCs")
NOW = "strftime('%Y-%m-%dT%H:%M:%SZ', 'now')"
QUESTIONS = tuple(Answers.model_fields)
BLANK = Answers()

# The default journal is kept: a write-ahead log needs shared memory, which a cluster's network file system lacks.
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (plan TEXT NOT NULL, created_at TEXT NOT NULL);
CREATE TABLE cases (
    case_id TEXT PRIMARY KEY, image_hash TEXT NOT NULL, reference TEXT NOT NULL, image BLOB NOT NULL
);
CREATE TABLE drafts (case_id TEXT REFERENCES cases, system TEXT, text TEXT NOT NULL, PRIMARY KEY (case_id, system));
CREATE TABLE ratings (
    key TEXT PRIMARY KEY, reader TEXT NOT NULL, position INTEGER NOT NULL, case_id TEXT NOT NULL REFERENCES cases,
    a_system TEXT NOT NULL, b_system TEXT NOT NULL, {", ".join(QUESTIONS)}, rated_at TEXT, UNIQUE (reader, case_id)
);
"""
SAVED = f"SELECT {', '.join(QUESTIONS)} FROM ratings WHERE key = ?"
RATINGS_WITH_TEXTS = """ratings
JOIN drafts AS a ON (a.case_id, a.system) = (ratings.case_id, a_system)
JOIN drafts AS b ON (b.case_id, b.system) = (ratings.case_id, b_system)"""


def create_study(path: Path, plan: Plan, cases: Iterable[tuple[Draft, Draft, bytes]]) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(path, private=True) as temporary:
            with closing(sqlite3.connect(temporary)) as db, db:
                db.executescript(SCHEMA)
                db.execute(f"INSERT INTO study VALUES (?, {NOW})", [plan.model_dump_json()])
                for first, second, png in cases:
                    case = first.case_id, first.image_hash, first.reference, png
                    db.execute("INSERT INTO cases VALUES (?, ?, ?, ?)", case)
                    for draft in (first, second):
                        db.execute("INSERT INTO drafts VALUES (?, ?, ?)", (draft.case_id, draft.system, draft.text))
            if path.exists():
                raise UserError(f"The study {path} has been created meanwhile. Run the command again to resume it.")
    except (OSError, sqlite3.OperationalError) as error:
        raise UserError(f"Cannot write the study {path}: {getattr(error, 'strerror', error)}.") from error


class Study:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._transaction() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise UserError(f"{path} is not a study of `likecase review`. Name another file with --study.")
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise UserError(
                    f"The study {path} has format {version}, and this likecase reads format {FORMAT_VERSION}. "
                    "Upgrade likecase to open it."
                )
            plan, self.created_at = db.execute("SELECT plan, created_at FROM study").fetchone()
            self.plan = Plan.model_validate_json(plan)
            self.case_ids = [row[0] for row in db.execute("SELECT case_id FROM cases ORDER BY case_id")]

    def sheet(self, reader: str) -> list[dict[str, Any]]:
        """All that a reader's browser is told. Their first visit fixes their order of cases and sides."""
        with self._transaction("IMMEDIATE") as db:
            if not db.execute("SELECT 1 FROM ratings WHERE reader = ?", [reader]).fetchone():
                db.executemany(
                    "INSERT INTO ratings (key, reader, position, case_id, a_system, b_system) VALUES (?,?,?,?,?,?)",
                    self._deal(reader),
                )
            rows = db.execute(
                f"SELECT key, a.text AS a, b.text AS b, {', '.join(QUESTIONS)} FROM {RATINGS_WITH_TEXTS} "
                "WHERE reader = ? ORDER BY position",
                [reader],
            )
            return [
                {"key": row["key"], "a": row["a"], "b": row["b"], "answers": {name: row[name] for name in QUESTIONS}}
                for row in rows
            ]

    def image(self, key: str) -> bytes | None:
        with self._transaction() as db:
            row = db.execute("SELECT image FROM ratings JOIN cases USING (case_id) WHERE key = ?", [key]).fetchone()
        return row["image"] if row else None

    def answers(self, key: str) -> dict[str, Any] | None:
        with self._transaction() as db:
            row = db.execute(SAVED, [key]).fetchone()
        return dict(row) if row else None

    def save(self, key: str, answers: Answers, seen: Answers = BLANK) -> bool:
        """Changes only the answers given, and returns once they are on disk. False if there is no such key.

        Raises `StaleAnswers`, and changes nothing, if that would replace an answer other than the one `seen`.
        """
        given = answers.model_dump(include=set(QUESTIONS), exclude_unset=True)
        changes = "".join(f"{question} = ?, " for question in given)
        with self._transaction("IMMEDIATE") as db:
            saved = db.execute(SAVED, [key]).fetchone()
            if saved is None:
                return False
            if any(saved[question] not in (getattr(seen, question), new) for question, new in given.items()):
                raise StaleAnswers(dict(saved))
            db.execute(f"UPDATE ratings SET {changes}rated_at = {NOW} WHERE key = ?", [*given.values(), key])
            return True

    def unblind(self) -> list[dict[str, Any]]:
        """Each case on which a reader gave any answer, with the systems and texts that were on either side."""
        with self._transaction() as db:
            rows = db.execute(
                f"SELECT ratings.*, a.text AS a_text, b.text AS b_text, reference, image_hash "
                f"FROM {RATINGS_WITH_TEXTS} JOIN cases ON cases.case_id = ratings.case_id "
                "WHERE rated_at IS NOT NULL ORDER BY reader, position"
            )
            return [dict(row) for row in rows]

    def _deal(self, reader: str) -> Iterator[tuple[str | int, ...]]:
        """Orders a reader's cases, with each system as A in half. Unseeded, so the command unblinds nobody."""
        chance = secrets.SystemRandom()
        count = len(self.case_ids)
        orders = chance.sample([self.plan.systems, self.plan.systems[::-1]], 2)
        sides = chance.sample([orders[turn % 2] for turn in range(count)], count)
        for position, case_id in enumerate(chance.sample(self.case_ids, count)):
            yield secrets.token_hex(8), reader, position + 1, case_id, *sides[position]

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        # With `mode=rw`, a study that was moved away is an error and not a new, empty file.
        address = f"{self.path.resolve().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=30)) as db, db:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute(f"BEGIN {kind}")
                yield db
        except sqlite3.DatabaseError as error:
            raise StudyError(f"Cannot use the study {self.path}: {error}.") from error


class StaleAnswers(Exception):
    """A change from a tab that has not seen the case's `saved` answers."""

    def __init__(self, saved: dict[str, Any]) -> None:
        super().__init__("Another tab has answered since.")
        self.saved = saved


class StudyError(UserError):
    """A fault of the study's file. The message can name the systems, so it is never sent to a browser."""
