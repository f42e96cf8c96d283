"""The timed checkpoint from which a killed training goes on."""

import logging
from pathlib import Path
from typing import Any

import torch

from likecase.core.files import FORMAT_VERSION, atomic_write
from likecase.models.strict_loading import DAMAGED

log = logging.getLogger(__name__)


class Resume:
    """Holds no data order or random state: the loop derives both from the seed and the step."""

    def __init__(
        self, folder: Path, identity: str, parameters: dict[str, torch.nn.Parameter], optimiser: torch.optim.Optimizer
    ) -> None:
        self.path = folder / "resume.pt"
        self.identity, self.parameters, self.optimiser = f"{FORMAT_VERSION}-{identity}", parameters, optimiser

    def save(self, step: int, losses: list[Any]) -> None:
        # What a kill in the middle of a save left behind.
        for leftover in self.path.parent.glob(f".{self.path.name}.*.part"):
            leftover.unlink(missing_ok=True)
        state = {
            "identity": self.identity,
            "step": step,
            "losses": losses,
            "parameters": {name: parameter.detach() for name, parameter in self.parameters.items()},
            "optimiser": self.optimiser.state_dict(),
        }
        with atomic_write(self.path) as temporary:
            torch.save(state, temporary)

    def restore(self) -> tuple[int, list[Any]]:
        """The steps already taken, and their losses."""
        if not self.path.exists():
            return 0, []
        try:
            state = torch.load(self.path, "cpu", weights_only=True)
        except DAMAGED:
            log.warning("Starting afresh: %s is damaged.", self.path)
            return 0, []
        if state["identity"] != self.identity:
            log.warning("Starting afresh: %s was made with other settings or data.", self.path)
            return 0, []
        for name, parameter in self.parameters.items():
            parameter.detach().copy_(state["parameters"][name])
        self.optimiser.load_state_dict(state["optimiser"])
        log.info("Resuming after step %d.", state["step"])
        return state["step"], state["losses"]
