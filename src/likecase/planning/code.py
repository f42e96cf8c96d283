"""The code that a run is planned with: hashed stage by stage, and frozen so that queued jobs run that very code."""

import ast
import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import yaml

from likecase.core.hashing import digest
from likecase.core.home import HOME, PACKAGE

SCRIPTS = "bundled/workflow/scripts"
# Editing these cannot change a result: settings enter fingerprints by value, and models by content or revision.
NOT_COMPUTED_WITH = (
    "cli/",
    "config/",
    "jobs/",
    "artefacts/",
    "planning/",
    "provenance/",
    "core/errors.py",
    "core/files.py",
    "core/home.py",
    "core/progress.py",
    "models/weights.py",
)


class Code:
    """The package, scripts and pins as they were at one moment, under their paths in an installed package."""

    def __init__(self, package: Path = PACKAGE, home: Path = HOME) -> None:
        trees = {"": package, f"{SCRIPTS}/": home / "workflow/scripts", "bundled/envs/": home / "envs"}
        self.files = {
            prefix + path.relative_to(tree).as_posix(): path.read_bytes()
            for prefix, tree in trees.items()
            for path in sorted(tree.rglob("*"))
            if path.is_file() and not _is_ignored(path.relative_to(tree))
        }
        self._read: dict[str, tuple[str, list[str]]] = {}

    def hashes(self, rule: str | None, also: Iterable[str] = ()) -> dict[str, str]:
        """File -> hash, for a rule's script, the files in `also`, and all that they import or keep beside them."""
        waiting = [*also, *([f"{SCRIPTS}/{rule}.py"] if rule else [])]
        found: dict[str, str] = {}
        while waiting:
            name = waiting.pop()
            if name not in found and not name.startswith(NOT_COMPUTED_WITH):
                if name not in self._read:
                    self._read[name] = self._meaning_and_needs(name)
                found[name], needs = self._read[name]
                waiting += needs
        return dict(sorted(found.items()))

    def freeze(self, runs: Path) -> Path:
        """A folder to put on the module path, which holds this code as the package `likecase`."""
        identity = digest({name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()})
        folder = runs / f"code-{identity[:12]}"
        if not folder.exists():
            runs.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=runs, prefix=".", suffix=".part") as temporary:
                for name, content in self.files.items():
                    path = Path(temporary, "code/likecase", name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
                shutil.move(Path(temporary, "code"), folder)
        return folder

    def _meaning_and_needs(self, name: str) -> tuple[str, list[str]]:
        content = self.files[name]
        if name.endswith(".yaml"):
            return digest(repr(yaml.safe_load(content)))[:16], []
        if not name.endswith(".py"):
            return hashlib.sha256(content).hexdigest()[:16], []
        tree = ast.parse(content, name)
        modules = [f"{module.removeprefix('likecase.').replace('.', '/')}.py" for module in _strip(tree)]
        # A package's data files, such as phrases and templates, count for each of its modules.
        package = name.rpartition("/")[0] + "/"
        needs = [other for other in self.files if other.startswith(package) and not other.endswith(".py")]
        needs += [module for module in modules if module in self.files]
        return digest(ast.unparse(tree))[:16], needs


def _is_ignored(path: Path) -> bool:
    return path.parts[0] == "bundled" or any(part.startswith((".", "__pycache__")) for part in path.parts)


def _strip(tree: ast.Module) -> list[str]:
    """Removes docstrings, logging and the wording of errors. Returns the names that the code imports from likecase."""
    imported: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc.args = []
        for block in ("body", "orelse", "finalbody"):
            if isinstance(getattr(node, block, None), list):
                setattr(node, block, [statement for statement in getattr(node, block) if not _is_remark(statement)])
    return [name for name in imported if name.startswith("likecase.")]


def _is_remark(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant()) | ast.Expr(ast.Call(ast.Attribute(ast.Name("log")))):
            return True
        case ast.Import([ast.alias("logging")]) | ast.Assign(
            [ast.Name("log")], ast.Call(ast.Attribute(_, "getLogger"))
        ):
            return True
    return False
