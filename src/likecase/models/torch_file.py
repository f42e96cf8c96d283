"""Reading a state dict from a `torch.save` file without importing or calling anything that the file names.

Torch's own safe reader refuses two kinds of published checkpoint: those that also hold a trainer's config objects
(CXR-CLIP), and those in the format from before torch 1.6. Its other reader runs whatever the file says.
"""

import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch

DTYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}
# What a trainer's bookkeeping is made of. Even these are only stood in for.
BOOKKEEPING_PACKAGES = {"omegaconf", "argparse", "typing", "collections", "numpy", "torch", "pathlib", "_codecs"}
BOOKKEEPING_TYPES = {"dict", "list", "tuple", "set", "int", "long", "float", "bool", "str", "unicode", "object"}
ZIP_START = b"PK\x03\x04"
OLD_START = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)


class Stored(NamedTuple):
    """Where a tensor lies in the file."""

    storage: str
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]


class Inert:
    """Accepts whatever unpickling does to an object, and keeps none of it."""

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    __init__ = __setstate__ = __setitem__ = append = extend = _ignore


class Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: Stored(*arguments[:4])
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if module in ("torch", "torch.cuda") and name in DTYPES:
            return DTYPES[name]
        builtin = module in ("builtins", "__builtin__") and name in BOOKKEEPING_TYPES
        if builtin or module.partition(".")[0] in BOOKKEEPING_PACKAGES:
            return Inert
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which has no place in a file of weights.")

    def persistent_load(self, storage: Any) -> str:
        _, dtype, key, *_ = storage
        if not isinstance(dtype, torch.dtype):
            raise ValueError("it holds tensors of an unusual type.")
        self.dtypes[key] = dtype
        return key


def read_torch_file(path: Path, entry: str | None = None) -> dict[str, torch.Tensor]:
    """The file's state dict, or the one saved under the key `entry`."""
    with path.open("rb") as file:
        start = file.read(len(OLD_START))
        if start == OLD_START:
            return _read_old(file, entry)
        if not start.startswith(ZIP_START):
            raise ValueError("it was not written by torch.save.")
        with zipfile.ZipFile(file) as archive:
            top = archive.namelist()[0].partition("/")[0]
            with archive.open(f"{top}/data.pkl") as pickled:
                reader = Reader(pickled)
                saved = reader.load()
            return _state(saved, entry, reader.dtypes, lambda key: archive.read(f"{top}/data/{key}"))


def _read_old(file: IO[bytes], entry: str | None) -> dict[str, torch.Tensor]:
    """Four pickles follow the first: a version, facts about the machine, the content, and the order of the storages."""
    Reader(file).load()
    Reader(file).load()
    reader = Reader(file)
    saved = reader.load()
    data = {}
    for key in Reader(file).load():
        count = int.from_bytes(file.read(8), "little")
        data[key] = file.read(count * reader.dtypes[key].itemsize)
    return _state(saved, entry, reader.dtypes, data.pop)


def _state(
    saved: Any, entry: str | None, dtypes: dict[str, torch.dtype], read: Callable[[str], bytes]
) -> dict[str, torch.Tensor]:
    state = saved.get(entry) if entry and isinstance(saved, dict) else saved
    if not isinstance(state, dict) or not all(isinstance(value, Stored) for value in state.values()):
        raise ValueError(f"it has no weights under the key `{entry}`." if entry else "it is not a plain state dict.")
    storages = {key: _storage(read(key), dtypes[key]) for key in {value.storage for value in state.values()}}
    return {name: storages[at.storage].as_strided(at.shape, at.stride, at.offset) for name, at in state.items()}


def _storage(data: bytes, dtype: torch.dtype) -> torch.Tensor:
    return torch.frombuffer(bytearray(data), dtype=dtype) if data else torch.empty(0, dtype=dtype)
