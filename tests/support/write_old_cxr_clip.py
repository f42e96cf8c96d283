"""Run under transformers 4: writes a random CXR-CLIP with a full-size Swin-T, and its outputs there."""

import json
import sys
from pathlib import Path

import torch
import transformers
from torch.nn import Linear, ModuleDict

assert transformers.__version__.startswith("4.")
folder, texts = Path(sys.argv[1]), json.loads(sys.argv[2])
torch.manual_seed(0)
torch.set_grad_enabled(False)
swin = transformers.SwinModel(transformers.SwinConfig())
bert = transformers.BertModel(transformers.BertConfig.from_pretrained(folder / "text"))
to_image, to_text = Linear(768, 512), Linear(bert.config.hidden_size, 512)
model = ModuleDict(
    {
        "image_encoder": ModuleDict({"image_encoder": swin}),
        "text_encoder": ModuleDict({"text_encoder": bert}),
        "image_projection": ModuleDict({"projection": to_image}),
        "text_projection": ModuleDict({"projection": to_text}),
    }
).eval()
model.logit_scale = torch.nn.Parameter(torch.tensor(2.0))
# Biases and position tables start at zero, where skipping them would go unseen.
for name, value in model.named_parameters():
    value += torch.randn_like(value) * (0.5 if "table" in name else 0.02)
torch.save({"model": model.state_dict(), "epoch": 1}, folder / "swint_m.tar")

pixels = torch.randn(2, 3, 224, 224)
tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "text")
last = torch.cat([bert(**tokenizer(text, return_tensors="pt")).last_hidden_state[:, -1] for text in texts])
images = to_image(swin(pixels).last_hidden_state[:, 0])
torch.save({"pixels": pixels, "images": images, "texts": to_text(last)}, folder / "expected.pt")
