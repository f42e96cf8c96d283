"""Imports a user's function from a frozen copy of its source, and guards each call of it."""

import shutil
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp
from tokenize import detect_encoding
from types import ModuleType
from typing import Any

from likecase.core.errors import UserError
from likecase.plugins.failures import failure
from likecase.plugins.order import GivenOrder
from likecase.plugins.tracking import watched


def load(function: str, sources: Mapping[str, str]) -> Callable[..., Any]:
    """Returns a user's function behind its guards, or else one of ours, which has no `sources`, as it is."""
    module, _, name = function.rpartition(":")
    loaded: Callable[..., Any] = _UsersFunction(function, sources) if sources else getattr(import_module(module), name)
    return loaded


def file_of(function: str) -> Path:
    return Path(function.rpartition(":")[0]).expanduser()


class _UsersFunction:
    def __init__(self, function: str, sources: Mapping[str, str]) -> None:
        self._function, self._file = function, file_of(function).absolute()
        # The file may be called random.py, so it is imported under a name that hides no other module.
        self._main = f"plugin_{self._file.stem}".replace(".", "_")
        self._modules: dict[str, ModuleType] = {}
        self._found: set[str] = set()
        self._frozen = Path(mkdtemp(prefix="likecase-"))
        weakref.finalize(self, shutil.rmtree, self._frozen, ignore_errors=True)
        for name, source in sources.items():
            (self._frozen / name).parent.mkdir(parents=True, exist_ok=True)
            (self._frozen / name).write_bytes(source.encode(detect_encoding(BytesIO(source.encode()).readline)[0]))

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Hands the function copies of its inputs, and returns its result in the order of their items."""
        place, _, name = self._function.rpartition(":")
        arguments, options = deepcopy((arguments, options))
        order, module = GivenOrder(arguments), None
        try:
            with self._importable(), watched(apart_from=self._frozen):
                module = import_module(self._main)
                if callable(function := getattr(module, name, None)):
                    returned = function(*arguments, **options)
        except (Exception, SystemExit) as error:
            folders = {str(self._frozen): str(self._file.parent)}
            raise failure(self._function, error, folders) from None
        if not callable(function):
            raise UserError(f"{place} has no function `{name}`.")
        return order.restore(returned, self._function)

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        """Finds a module in the frozen copy, and gives it the user's own path, beside which its data files lie."""
        if name == self._main:
            spec = spec_from_file_location(name, self._frozen / self._file.name)
        else:
            spec = PathFinder.find_spec(name, [str(self._frozen.joinpath(*name.split(".")[:-1]))])
        if spec is None:
            return None
        self._found.add(name)
        if spec.origin:
            spec.origin = str(self._file.parent / Path(spec.origin).relative_to(self._frozen))
        if spec.submodule_search_locations is not None:
            spec.submodule_search_locations = [str(self._file.parent.joinpath(*name.split(".")))]
        return spec

    @contextmanager
    def _importable(self) -> Iterator[None]:
        """Shows Python the plug-in's modules only while it runs, so that two plug-ins may use the same names."""
        sys.meta_path.insert(0, self)
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules = {name: sys.modules.pop(name) for name in self._found if name in sys.modules}
