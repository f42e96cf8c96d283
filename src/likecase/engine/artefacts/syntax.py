"""Reduces Python source to what it computes, in a form that is the same under every Python version.

Left out are comments, docstrings, annotations, logging, the wording of errors, the order and spelling of imports, and
the names of local variables.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

UNUSED_FIELDS = {"ctx", "kind", "type_comment", "returns", "annotation"}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
ON_IMPORT = "<on import>"


class Module:
    def __init__(self, name: str, source: bytes) -> None:
        """`name` is its dotted name, which ends in `__init__` for a package."""
        self.definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        """The top-level statements, by the name that they bind. Those that bind none are under ON_IMPORT."""
        self.imports: dict[str, set[str]] = defaultdict(set)
        """The dotted names behind each name that an import binds, at any depth."""
        tree = ast.parse(source, name)
        for statement in tree.body:
            for bound in _bound_by(statement):
                self.definitions[bound].append(statement)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    self.imports[alias.asname or top].add(alias.name if alias.asname else top)
                    self.imports[ON_IMPORT].add(alias.name)
            elif isinstance(node, ast.ImportFrom):
                above = name.split(".")[: -node.level] if node.level else []
                for alias in node.names:
                    self.imports[alias.asname or alias.name].add(
                        ".".join(filter(None, [*above, node.module, alias.name]))
                    )

    def binds(self, name: str) -> bool:
        return name in self.definitions or name in self.imports


def canonical(
    statement: ast.stmt,
    module: Module,
    refer: Callable[[list[str]], Any],
    is_message: Callable[[list[str]], bool],
    keep_fields: bool,
) -> Any:
    """The statement as nested lists.

    `refer` stands in for each dotted name that the module binds. Calls of what `is_message` lose their arguments.
    With `keep_fields`, a class keeps its fields' annotations, since pydantic converts values by them.
    """

    def walk(node: Any, local: dict[str, int] | None) -> Any:
        if isinstance(node, list):
            return [walk(item, local) for item in node if not _is_remark(item)]
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, FUNCTIONS) and local is None:
            local = _local_names(node, module)
        if (path := dotted(node)) and module.binds(path[0]):
            return refer(path)
        match node:
            case ast.Constant(value):
                return ascii(value)
            case ast.Name(name):
                return (local or {}).get(name, name)
            case ast.JoinedStr(parts):
                return ["f", *(walk(part, local) for part in parts if getattr(part, "value", None) != "")]
            case ast.Raise(ast.Call(kind)):
                return ["raise", walk(kind, local)]
            case ast.Call(function) if is_message(dotted(function)):
                return ["message", walk(function, local)]
            case ast.AnnAssign(target, annotation) if local is None and keep_fields:
                return ["field", walk([target, annotation, node.value], local)]
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                return ["=", walk([target, value], local)]
        fields = ((name, value) for name, value in ast.iter_fields(node) if name not in UNUSED_FIELDS)
        walked = ((name, walk(value, local)) for name, value in fields)
        return [type(node).__name__, {name: value for name, value in walked if value not in (None, [])}]

    return walk(statement, None)


def dotted(node: ast.AST) -> list[str]:
    """`a.b.c` as its parts, or nothing for any other expression."""
    if isinstance(node, ast.Attribute) and (start := dotted(node.value)):
        return [*start, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def _bound_by(statement: ast.stmt) -> Iterator[str]:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            yield name
        case ast.If(ast.Compare(ast.Name("__name__"))):
            yield "__main__"
        case _ if not _is_remark(statement):
            yield ON_IMPORT


def _local_names(function: ast.AST, module: Module) -> dict[str, int]:
    """Numbers a function's variables in order of appearance. Parameters keep their names, which callers use."""
    nodes = list(ast.walk(function))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    stored = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    names = dict.fromkeys(node.id for node in sorted(stored, key=lambda node: (node.lineno, node.col_offset)))
    return {name: number for number, name in enumerate(n for n in names if n not in parameters and not module.binds(n))}


def _is_remark(node: Any) -> bool:
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Attribute(ast.Name("log")))) | ast.Import() | ast.ImportFrom():
            return True
        case ast.If(ast.Name("TYPE_CHECKING")):
            return True
    return False
