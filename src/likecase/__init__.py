"""Drafts reports for medical images from similar cases. For research only: not a medical device."""

from importlib import import_module
from typing import Any

NOTICE = "For research only. Not a medical device and not for clinical use."

# Imported on first use, so that building the workflow's graph stays quick.
_PUBLIC = {
    "load_image": "likecase.readers.images.load",
    "label_findings": "likecase.findings.labeler",
    "Drafter": "likecase.drafting.drafter",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'likecase' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
