"""The code that a run is planned with: hashed stage by stage, and frozen so that queued jobs run that very code.

A stage's code is its script's `main` and every top-level definition that this reaches by name, wherever that lies.
"""

import ast
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from likecase.core.files import read_json
from likecase.core.hashing import digest
from likecase.core.home import HOME, PACKAGE
from likecase.engine.artefacts.syntax import ON_IMPORT, Module, canonical, dotted

SCRIPTS = "bundled/workflow/scripts"
# No result depends on these, so an edit there outdates nothing.
NOT_COMPUTED_WITH = (
    "engine/",
    "core/home.py",
    "core/wording.py",
    "core/locks.py",
    "core/progress.py",
    "models/download.py",
    "models/hub_errors.py",
    "training/loss_plot.py",
)
INPUTS = "engine/jobs/inputs.py:Inputs"
# The exceptions in engine/, which hand scripts their data.
COMPUTED_WITH = (INPUTS, "engine/jobs/prompt_inputs.py", "engine/jobs/table_inputs.py")
CPU_KERNELS = "models/onednn.py"
EVERYTHING = "*"


def values_of(key: str, settings: Any) -> set[str]:
    """The values that a key has at any depth, such as each `kind` of model in the settings."""
    if not isinstance(settings, dict):
        return set()
    own = [settings[key]] if isinstance(settings.get(key), str) else []
    return {*own, *(found for value in settings.values() for found in values_of(key, value))}


def starts_of(script: str, settings: Any) -> tuple[str, ...]:
    """Where a job's code starts: its script, what hands it its inputs, and any function of ours in its settings."""
    ours = sorted(name.split(":") for name in values_of("function", settings) if ".py:" not in name)
    named = (f"{module.partition('.')[2].replace('.', '/')}.py:{name}" for module, name in ours)
    return f"{SCRIPTS}/{script}.py:main", INPUTS, *named


class Hashed(NamedTuple):
    digest: str
    """Of all the code reached. It holds no file name, so moving code leaves it as it is."""
    files: dict[str, str]
    """A hash of the part of each file that was reached, to tell the user where a change lies."""
    imported: set[str]
    """The other packages that this code uses."""


class Code:
    """The package, scripts and pins as they were at one moment, under their paths in an installed package.

    A definition is named `FILE:NAME`.
    """

    def __init__(self, package: Path = PACKAGE, home: Path = HOME) -> None:
        trees = {"": package, f"{SCRIPTS}/": home / "workflow/scripts", "bundled/envs/": home / "envs"}
        self.files = {
            prefix + path.relative_to(tree).as_posix(): path.read_bytes()
            for prefix, tree in trees.items()
            for path in sorted(tree.rglob("*"))
            if path.is_file() and not _is_ignored(path.relative_to(tree))
        }
        self.hashed, self._module = cache(self._hash), cache(self._parse)
        self.definitions: dict[str, tuple[str, list[str]]] = {}
        """The hash and the references of each definition that has been read so far."""

    def memo(self, results: Path) -> Path:
        """Where a run stores `definitions` for the next one. They depend on `identity` alone."""
        return results / "cache/code" / f"{self.identity}.json"

    def recall(self, results: Path) -> int:
        """Takes over the definitions that an earlier run stored, and returns how many those are."""
        stored = read_json(self.memo(results)) if self.memo(results).exists() else {}
        self.definitions |= stored
        return len(stored)

    @cached_property
    def identity(self) -> str:
        return digest({name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()})[:12]

    def freeze(self, runs: Path) -> Path:
        """Returns a folder to put on the module path, which holds this code as the package `likecase`."""
        folder = runs / f"code-{self.identity}"
        if not folder.exists():
            runs.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=runs, prefix=".", suffix=".part") as temporary:
                for name, content in self.files.items():
                    path = Path(temporary, "code/likecase", name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
                shutil.move(Path(temporary, "code"), folder)
        return folder

    def _hash(self, starts: tuple[str, ...], kinds: frozenset[str] = frozenset(), on_gpu: bool = False) -> Hashed:
        """Hashes all that `starts` reach. Of the loaders that are imported by name, only those of `kinds` count."""
        reached: dict[str, list[str]] = {}
        waiting, imported = list(starts), set()
        unused = (*NOT_COMPUTED_WITH, CPU_KERNELS) if on_gpu else NOT_COMPUTED_WITH
        while waiting:
            if (name := waiting.pop()) in reached or (name.startswith(unused) and not name.startswith(COMPUTED_WITH)):
                continue
            if name.endswith("/"):
                loaders = (f"{name}{kind.replace('-', '_')}.py" for kind in kinds)
                waiting += [f"{file}:load" for file in loaders if file in self.files]
            elif ":" not in name:
                imported.add(name)
            else:
                if name not in self.definitions:
                    self.definitions[name] = self._read_definition(name)
                reached[name] = self.definitions[name][1]
                waiting += [*reached[name], f"{name.partition(':')[0]}:{ON_IMPORT}"]
        hashes = {name: value for name in sorted(reached) if (value := self.definitions[name][0])}
        # Each hash goes with those that it refers to, so that a call shows which of two `load`s it means.
        linked = sorted(
            [value, *(hashes[n] for n in reached[name] if n in hashes and ON_IMPORT not in n)]
            for name, value in hashes.items()
        )
        by_file: dict[str, list[str]] = {}
        for name, value in hashes.items():
            by_file.setdefault(name.partition(":")[0], []).append(value)
        return Hashed(digest(linked)[:16], {file: digest(own)[:8] for file, own in by_file.items()}, imported)

    def _read_definition(self, name: str) -> tuple[str, list[str]]:
        """Returns a definition's hash, and what it refers to: definitions, packages of loaders, and other packages."""
        file, _, own = name.partition(":")
        if not file.endswith(".py"):
            content = repr(yaml.safe_load(self.files[file])).encode() if file.endswith(".yaml") else self.files[file]
            return "" if own else hashlib.sha256(content).hexdigest(), []
        module, needs = self._module(file), list[str]()
        if own == EVERYTHING:
            return "", [f"{file}:{other}" for other in module.definitions]

        def refer(path: list[str]) -> Any:
            found = sorted(self._resolve(file, path))
            needs.extend(target for target, _ in found)
            return [[target.rpartition(":")[2], *rest] for target, rest in found]

        def is_message(path: list[str]) -> bool:
            found = (target for target, _ in self._resolve(file, path))
            return any(target.startswith("core/progress.py") or self._inherits(target, "Exception") for target in found)

        statements = module.definitions.get(own, [])
        forms = [canonical(s, module, refer, is_message, self._inherits(name, "BaseModel")) for s in statements]
        needs += self._named_in_text(file, statements)
        if own == ON_IMPORT:
            found = (self._locate(target.split(".")) for targets in module.imports.values() for target in targets)
            needs += [f"{other}:{EVERYTHING if rest == ['*'] else ON_IMPORT}" for other, rest in found if other]
        return digest(forms) if forms and not self._inherits(name, "Exception") else "", needs

    def _resolve(self, file: str, path: list[str]) -> Iterator[tuple[str, list[str]]]:
        """What a dotted name in `file` stands for, and the attributes that follow it."""
        module = self._module(file)
        if path and path[0] in module.definitions:
            yield f"{file}:{path[0]}", path[1:]
        for target in module.imports.get(path[0], ()) if path else ():
            parts = [*target.split("."), *path[1:]]
            other, rest = self._locate(parts)
            if not other:
                yield parts[0], parts[1:]
            elif rest and other != file and self._module(other).binds(rest[0]):
                yield from self._resolve(other, rest)
            else:
                yield f"{other}:{EVERYTHING}", rest

    def _locate(self, parts: list[str]) -> tuple[str, list[str]]:
        """The file of ours that a dotted name leads into, if any, and the rest of the name."""
        for end in range(len(parts), 0, -1) if parts[0] == "likecase" else ():
            for file in ("/".join(parts[1:end]) + ".py", "/".join([*parts[1:end], "__init__.py"])):
                if file in self.files:
                    return file, parts[end:]
        return "", parts

    def _inherits(self, name: str, base: str) -> bool:
        file, _, own = name.partition(":")
        classes = self._module(file).definitions.get(own, []) if own else []
        bases = [dotted(b) for statement in classes if isinstance(statement, ast.ClassDef) for b in statement.bases]
        return any(
            path[-1:] == [base] or any(n != name and self._inherits(n, base) for n, _ in self._resolve(file, path))
            for path in bases
        )

    def _named_in_text(self, file: str, statements: Iterable[ast.stmt]) -> Iterator[str]:
        """What code reaches without an import: data files beside it, files by their path, and loaders by name."""
        for node in (node for statement in statements for node in ast.walk(statement)):
            match node:
                case ast.Name("__file__") if (folder := file.rpartition("/")[0]) != SCRIPTS:
                    yield from (f"{n}:" for n in self.files if n.startswith(f"{folder}/") and not n.endswith(".py"))
                case ast.Constant(str(text)) if text.endswith((".py", ".txt", ".yaml")):
                    named = (name for name in self.files if f"/{name}".endswith(f"/{text}"))
                    yield from (f"{name}:{EVERYTHING if name.endswith('.py') else ''}" for name in named)
                case ast.JoinedStr([ast.Constant(str(text)), *_]) if text.startswith("likecase."):
                    yield text.removeprefix("likecase.").replace(".", "/")

    def _parse(self, file: str) -> Module:
        return Module(f"likecase.{file.removesuffix('.py').replace('/', '.')}", self.files[file])


def _is_ignored(path: Path) -> bool:
    return path.parts[0] == "bundled" or any(part.startswith((".", "__pycache__")) for part in path.parts)
