"""How far a training has come, and the checkpoint from which it goes on after a kill."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from likecase.core.files import FORMAT_VERSION, atomic_write
from likecase.models.strict_loading import DAMAGED
from likecase.training.ranks import this_rank

log = logging.getLogger(__name__)


class Resume:
    """Holds no data order or random state: the loop derives both from the seed and the step."""

    def __init__(
        self, folder: Path, identity: str, parameters: dict[str, torch.nn.Parameter], optimiser: torch.optim.Optimizer
    ) -> None:
        self.path = folder / "resume.pt"
        self.identity, self.parameters, self.optimiser = f"{FORMAT_VERSION}-{identity}", parameters, optimiser
        self.step, self._unsaved = 0, False
        self.losses: list[list[Any]] = []

    @contextmanager
    def advancing(self, losses_row: list[Any]) -> Iterator[None]:
        """Counts the step whose update the block makes. Weights that it leaves half updated are never saved."""
        self._unsaved = False
        yield
        self.losses.append(losses_row)
        self.step, self._unsaved = self.step + 1, True

    def save(self) -> None:
        """Does nothing on other ranks than the main one, or if no step was taken since the last save."""
        if not (self._unsaved and this_rank().is_main):
            return
        # What a kill in the middle of a save left behind.
        for leftover in self.path.parent.glob(f".{self.path.name}.*.part"):
            leftover.unlink(missing_ok=True)
        state = {
            "identity": self.identity,
            "step": self.step,
            "losses": self.losses,
            "parameters": {name: parameter.detach() for name, parameter in self.parameters.items()},
            "optimiser": self.optimiser.state_dict(),
        }
        with atomic_write(self.path) as temporary:
            torch.save(state, temporary)
        self._unsaved = False

    def restore(self) -> None:
        if not self.path.exists():
            return
        try:
            state = torch.load(self.path, "cpu", weights_only=True)
        except DAMAGED:
            log.warning("Starting afresh: %s is damaged.", self.path)
            return
        if state["identity"] != self.identity:
            log.warning("Starting afresh: %s was made with other settings or data.", self.path)
            return
        for name, parameter in self.parameters.items():
            parameter.detach().copy_(state["parameters"][name])
        self.optimiser.load_state_dict(state["optimiser"])
        self.step, self.losses = state["step"], state["losses"]
        log.info("Resuming after step %d.", self.step)
