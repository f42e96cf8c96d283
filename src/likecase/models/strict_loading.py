"""Loading weights so that a checkpoint which does not fit its model stops the job, by name."""

import pickle
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.models.torch_file import read_torch_file
from likecase.models.weights import checkpoints_in

KEYS_SHOWN = 8
DAMAGED = (OSError, EOFError, ValueError, RuntimeError, SafetensorError, pickle.UnpicklingError, zipfile.BadZipFile)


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
    except pickle.UnpicklingError as error:
        # Torch's own message advises turning its protection off.
        raise UserError(
            f"Cannot load the model {name}: torch cannot read its weights safely. Use a copy saved as safetensors."
        ) from error
    except DAMAGED as error:
        raise unreadable(name, error) from error
    missing, unexpected = _used(found["missing_keys"], unused), _used(found["unexpected_keys"], unused)
    _refuse_misfit(name, missing, unexpected, found["mismatched_keys"])
    return model


def named_format(folder: Path, weights: Weights) -> dict[str, Any]:
    """Arguments that make transformers load the file that `files` names. It would take model.safetensors unasked."""
    meant, others = checkpoints_in(folder, weights)
    if not others or any(file.match("model*.safetensors") for file in meant):
        return {}
    if any(file.match("pytorch_model*.bin") for file in meant):
        return {"use_safetensors": False}
    raise UserError(
        f"The `files` of {weights.source} name no model.safetensors or pytorch_model.bin, and this kind of model is "
        f"read from one of those. Save it with `save_pretrained`, or leave `files` out to use {others[0].name}."
    )


def load_part(cls: Any, folder: Path, **kwargs: Any) -> Any:
    """A transformers config, tokenizer or processor."""
    try:
        return cls.from_pretrained(folder, trust_remote_code=False, **kwargs)
    except (OSError, ValueError) as error:
        raise unreadable(str(folder), error) from error


def load_state(
    module: torch.nn.Module,
    state: Mapping[str, torch.Tensor],
    name: str,
    *,
    stored_as: Callable[[str], str] = str,
    unused: Sequence[str] = (),
) -> None:
    """`stored_as` turns the module's keys into the checkpoint's, in whose terms `unused` and the message are."""
    current = module.state_dict()
    keys = {stored_as(key): key for key in current}
    wanted = {stored: current[keys[stored]] for stored in _used(keys, unused)}
    check_fit(wanted, {stored: state[stored] for stored in _used(state, unused)}, name)
    module.load_state_dict(current | {keys[stored]: state[stored] for stored in wanted})


def check_fit(wanted: Mapping[str, torch.Tensor], state: Mapping[str, torch.Tensor], name: str) -> None:
    """Raises unless both have the same keys and shapes."""
    shapes = [(key, state[key].shape, wanted[key].shape) for key in wanted if key in state]
    mismatched = [(key, found, needed) for key, found, needed in shapes if found != needed]
    _refuse_misfit(name, wanted.keys() - state.keys(), state.keys() - wanted.keys(), mismatched)


def read_state(path: Path, entry: str | None = None) -> dict[str, torch.Tensor]:
    """The tensors of a safetensors or `torch.save` file, or those under its key `entry`. No code in the file is run."""
    try:
        return load_file(path) if path.suffix == ".safetensors" else read_torch_file(path, entry)
    except (*DAMAGED, LookupError, TypeError, OverflowError, MemoryError) as error:
        raise unreadable(str(path), error) from error


def unreadable(name: str, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return UserError(f"Cannot load the model {name}: {cause}\nCheck that it is the right model and was copied whole.")


def _used(keys: Iterable[str], unused: Sequence[str]) -> list[str]:
    return [key for key in keys if not any(re.match(pattern, key) for pattern in unused)]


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
