"""Any vision tower, a linear projector and any causal language model: CEMRAG's CXR-CLIP with Mistral-7B."""

import torch
from PIL import Image

from likecase.config.generators import ComposedGenerator
from likecase.encoders.load import load_encoder
from likecase.generation.chat import PICTURE, PROMPT, around_image, read_template
from likecase.generation.generator import Generator, Vision, pool_grid
from likecase.generation.kinds.chat import load_language_model
from likecase.generation.projector import LinearProjector
from likecase.models.onednn import use_onednn

WORDS_SAMPLED = 4096


def load(spec: ComposedGenerator, device: torch.device) -> Generator:
    # A paired encoder's heads come after the tokens, so they need not be trained.
    encoder = load_encoder(getattr(spec.tower, "vision", spec.tower), device=device)
    use_onednn(encoder)
    model, tokenizer = load_language_model(spec, device)

    def tower(pixels: torch.Tensor) -> torch.Tensor:
        tokens = encoder.tokens(pixels)
        return pool_grid(tokens, spec.grid) if spec.grid else tokens

    with torch.no_grad():
        _, count, width = tower(encoder.preprocess(Image.new("RGB", (64, 64))).unsqueeze(0)).shape
        sample = torch.linspace(0, len(tokenizer) - 1, WORDS_SAMPLED, device=device).long()
        projector = LinearProjector(width, model.get_input_embeddings()(sample))
    template = around_image(read_template(tokenizer, f"{PICTURE}\n{PROMPT}"), PICTURE)
    return Generator(model, tokenizer, Vision(encoder.read, tower, projector, count, template))
