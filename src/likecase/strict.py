"""Loading weights so that a checkpoint which does not fit its model stops the job, by name."""

import pickle
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from likecase.errors import UserError

KEYS_SHOWN = 8
DAMAGED = (OSError, EOFError, ValueError, RuntimeError, SafetensorError, pickle.UnpicklingError)


def load_pretrained(cls: Any, folder: Path | None, *, unused: Sequence[str] = (), **kwargs: Any) -> Any:
    """`cls.from_pretrained`, which by itself fills gaps with random numbers and only warns.

    `unused` holds patterns for the start of keys that the caller never computes with, so may be absent or extra.
    """
    name = str(folder or cls.__name__)
    try:
        model, found = cls.from_pretrained(
            folder, output_loading_info=True, ignore_mismatched_sizes=True, trust_remote_code=False, **kwargs
        )
    except torch.OutOfMemoryError:
        raise
    except DAMAGED as error:
        raise unreadable(name, error) from error

    def used(keys: Iterable[str]) -> list[str]:
        return [key for key in keys if not any(re.match(pattern, key) for pattern in unused)]

    _refuse_misfit(name, used(found["missing_keys"]), used(found["unexpected_keys"]), found["mismatched_keys"])
    return model


def load_part(cls: Any, folder: Path, **kwargs: Any) -> Any:
    """A transformers config, tokenizer or processor."""
    try:
        return cls.from_pretrained(folder, trust_remote_code=False, **kwargs)
    except (OSError, ValueError) as error:
        raise unreadable(str(folder), error) from error


def load_state(module: torch.nn.Module, state: Mapping[str, torch.Tensor], name: str) -> None:
    wanted = module.state_dict()
    shapes = [(key, state[key].shape, wanted[key].shape) for key in wanted if key in state]
    _refuse_misfit(
        name, wanted.keys() - state.keys(), state.keys() - wanted.keys(), [s for s in shapes if s[1] != s[2]]
    )
    module.load_state_dict(state)


def read_state(path: Path) -> dict[str, torch.Tensor]:
    """The tensors of a safetensors or `torch.save` file. No code in the file is run."""
    try:
        state = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        # Torch's own message advises turning the protection off.
        raise UserError(
            f"Cannot load the model {path}: it is not a file of plain tensors. Check that it is the right download."
        ) from error
    except DAMAGED as error:
        raise unreadable(str(path), error) from error
    if not isinstance(state, dict) or not all(isinstance(value, torch.Tensor) for value in state.values()):
        raise UserError(f"Cannot load the model {path}: it does not map names to tensors. Save its state dict alone.")
    return dict(state)


def unreadable(name: str, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return UserError(f"Cannot load the model {name}: {cause}\nCheck that it is the right model and was copied whole.")


def _refuse_misfit(
    name: str, missing: Iterable[str], unexpected: Iterable[str], mismatched: Iterable[tuple[str, Any, Any]]
) -> None:
    faults = {
        "missing": sorted(missing),
        "unexpected": sorted(unexpected),
        "wrong shape": sorted(f"{key} is {list(found)}, not {list(wanted)}" for key, found, wanted in mismatched),
    }
    lines = [
        f"  {fault} ({len(keys)}): {'; '.join(keys[:KEYS_SHOWN])}{'; ...' if len(keys) > KEYS_SHOWN else ''}"
        for fault, keys in faults.items()
        if keys
    ]
    if lines:
        remedy = "Check that the catalogue entry's kind and settings describe this checkpoint."
        raise UserError("\n".join([f"The weights of {name} do not fit the model.", *lines, remedy]))
