"""Finding a tower's transformer blocks, whichever library built it."""

from torch import nn

# What transformers, timm and open_clip call a tower's list of blocks or, in Swin, of stages.
STACKS = ("layers", "layer", "blocks", "resblocks")


def block_stack(tower: nn.Module) -> nn.Module | None:
    # Modules are listed from the outside in, so in Swin this finds the stages before any stage's blocks.
    return next((module for name, module in tower.named_modules() if name.rpartition(".")[2] in STACKS), None)
