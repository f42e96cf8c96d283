"""Searches what a training wrote for anything that a user must not upload."""

import json
import tempfile
from pathlib import Path

from PIL import Image
from safetensors import safe_open

import likecase


def assert_shareable(folder, ids):
    private = [*ids, tempfile.gettempdir() + "/", str(folder.parent), str(Path(likecase.__file__).parent)]
    for file in folder.iterdir():
        if file.suffix == ".safetensors":
            with safe_open(file, "np") as stored:
                text = json.dumps([stored.metadata(), stored.keys()])
        elif file.suffix == ".png":
            with Image.open(file) as image:
                text = str(image.info)
        else:
            text = file.read_text()
        assert [one for one in private if one in text] == [], file.name
