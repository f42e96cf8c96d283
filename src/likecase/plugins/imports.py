"""Reads what a user's source imports, without running it."""

import ast
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

# It reads every installed distribution's list of files.
_distributions = cache(packages_distributions)


def imported_files(tree: ast.AST, file: str) -> Iterator[str]:
    """Yields the files, from the plug-in's folder, that the import statements of `file` could mean."""
    for parts in _imported_names(tree, file):
        for end in range(1, len(parts) + 1):
            yield from (f"{'/'.join(parts[:end])}{ending}" for ending in (".py", "/__init__.py"))


def imported_libraries(sources: Mapping[str, str]) -> list[str]:
    """Returns the installed distributions that a plug-in's sources import."""
    names = {parts[0] for file, source in sources.items() for parts in _imported_names(ast.parse(source), file)}
    own = {Path(file).parts[0].removesuffix(".py") for file in sources}
    others = names - own - sys.stdlib_module_names - {"likecase"}
    return sorted({library for name in others for library in _distributions().get(name, [])})


def _imported_names(tree: ast.AST, file: str) -> Iterator[list[str]]:
    """Yields the parts of each imported name. A relative import starts from the plug-in's folder."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = Path(file).parts[: -node.level] if isinstance(node, ast.ImportFrom) and node.level else ()
            for alias in node.names:
                yield [*package, *f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")]
