"""Filling the pages' templates. Styles, scripts and images go inside the page, so that it asks for nothing."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined

from likecase import NOTICE
from likecase.core.files import atomic_write

# Spelt out, since that is how fingerprints find them.
ASSETS = (
    "assets/base.html",
    "assets/case.html",
    "assets/experiment.html",
    "assets/index.html",
    "assets/parts.html",
    "assets/sweep.html",
    "assets/page.css",
    "assets/case.js",
    "assets/browser.js",
)


def write_page(
    path: Path, template: str, scripts: tuple[str, ...] = (), *, private: bool = False, **values: Any
) -> None:
    assets = _assets()
    script = "\n".join(assets[name] for name in scripts)
    # The page's policy lets no other inline script run, whatever a report holds.
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = Environment(
        loader=DictLoader(assets), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template(template).render(notice=NOTICE, script=script, script_hash=allowed, **values)
    with atomic_write(path, private=private) as temporary:
        temporary.write_text(page, encoding="utf-8", newline="\n")


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _assets() -> dict[str, str]:
    return {Path(name).name: (Path(__file__).parent / name).read_text(encoding="utf-8") for name in ASSETS}
