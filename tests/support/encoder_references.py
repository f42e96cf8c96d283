"""What the encoders should compute, worked out without their loaders."""

import sys
from types import ModuleType

import torch
from torch.nn import functional

from likecase.config.encoders import Preprocessing
from likecase.core.home import PACKAGE
from tests.support.tiny_encoders import SIDE, WIDTH, prefixed, random_state, vit_state


def catalogue():
    import yaml

    entries = yaml.safe_load((PACKAGE / "config" / "catalogue" / "encoders.yaml").read_bytes())
    for entry in entries.values():
        entry.update({key: entries[entry[key]] for key in ("vision", "base") if key in entry})
    return entries


def noise(count=3, side=SIDE):
    return torch.randn(count, 3, side, side, generator=torch.Generator().manual_seed(1))


def torchvision_pixels(image, settings: Preprocessing):
    from torchvision import transforms

    resize = transforms.Resize(settings.resize, transforms.InterpolationMode(settings.interpolation))
    steps = [resize, transforms.CenterCrop(settings.crop or settings.resize), transforms.ToTensor()]
    return transforms.Compose([*steps, transforms.Normalize(settings.mean, settings.std)])(image.convert("RGB"))


def vit_tokens(state, pixels, heads=2):
    """A pre-norm vision transformer, straight from a state dict."""

    def linear(name, x):
        return functional.linear(x, state[f"{name}.weight"], state[f"{name}.bias"])

    def norm(name, x):
        return functional.layer_norm(x, x.shape[-1:], state[f"{name}.weight"], state[f"{name}.bias"], 1e-6)

    kernel, positions = state["patch_embed.proj.weight"], state["pos_embed"]
    x = functional.conv2d(pixels, kernel, state["patch_embed.proj.bias"], kernel.shape[-1]).flatten(2).mT
    prefix = [state[key].expand(len(x), -1, -1) for key in ("cls_token", "reg_token") if key in state]
    patches_only = positions.shape[1] == x.shape[1]
    x = torch.cat([*prefix, x + positions], 1) if patches_only else torch.cat([*prefix, x], 1) + positions
    for block in sorted(key.removesuffix(".norm1.bias") for key in state if key.endswith(".norm1.bias")):
        q, k, v = (
            linear(f"{block}.attn.qkv", norm(f"{block}.norm1", x)).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        )
        mixed = ((q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v).transpose(1, 2).flatten(2)
        x = x + state.get(f"{block}.ls1.gamma", 1) * linear(f"{block}.attn.proj", mixed)
        inner = linear(f"{block}.mlp.fc1", norm(f"{block}.norm2", x))
        if inner.shape[-1] == state[f"{block}.mlp.fc2.weight"].shape[1]:
            inner = functional.gelu(inner)
        else:
            gate, value = inner.chunk(2, -1)
            inner = functional.silu(gate) * value
        x = x + state.get(f"{block}.ls2.gamma", 1) * linear(f"{block}.mlp.fc2", inner)
    return norm("norm", x)


def tiny_conch(folder, monkeypatch):
    """A checkpoint, and a mock of the `conch` package with its calls, key names and lax loading."""
    from timm.models import VisionTransformer

    class CoCa(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.visual = torch.nn.Module()
            self.visual.trunk = VisionTransformer(SIDE, 8, embed_dim=WIDTH, depth=2, num_heads=2, num_classes=0)
            self.visual.proj_contrast = torch.nn.Parameter(torch.zeros(WIDTH, 16))
            self.text_decoder = torch.nn.Linear(2, 2)

        def encode_image(self, images, normalize=True, proj_contrast=True):
            pooled = self.visual.trunk(images)
            pooled = pooled @ self.visual.proj_contrast if proj_contrast else pooled
            return functional.normalize(pooled) if normalize else pooled

    def create_model_from_pretrained(model_cfg, checkpoint_path):
        assert model_cfg == "conch_ViT-B-16"
        model, state = CoCa(), torch.load(checkpoint_path)
        assert state["visual.trunk.pos_embed"].ndim == 3
        model.load_state_dict(state, strict=False)
        return model, None

    package = ModuleType("conch.open_clip_custom")
    package.create_model_from_pretrained = create_model_from_pretrained
    monkeypatch.setitem(sys.modules, "conch", ModuleType("conch"))
    monkeypatch.setitem(sys.modules, package.__name__, package)
    state = prefixed("visual.trunk.", vit_state()) | random_state({"visual.proj_contrast": (WIDTH, 16)})
    torch.save(state, folder / "pytorch_model.bin")
    return {"kind": "conch", "weights": str(folder), "preprocessing": {"resize": SIDE}}
