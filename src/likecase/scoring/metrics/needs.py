"""Refuses the metrics that cannot score a set of references, or cannot run on this machine."""

import shutil
from collections.abc import Mapping, Sequence

from likecase.config.datasets import Declared
from likecase.core.errors import UserError
from likecase.findings.chest import check_chest_references, decide_domain
from likecase.records import Draft
from likecase.text.language import ENGLISH, NAMES, detect_language


def check_needs(needs: Mapping[str, Sequence[str]], references: Sequence[str], declared: Declared) -> None:
    """`needs` names the metrics that have each need."""
    if "chest" in needs:
        check_chest_references(references, declared, needs["chest"])
    if "english" in needs and (language := decide_domain(references, declared).language) != ENGLISH:
        raise UserError(
            f"The references are in {NAMES.get(language, language)}. Take what reads only English out of the metrics: "
            f"{', '.join(needs['english'])}. If they are English, set the data set's `language: en`."
        )
    if "java" in needs:
        find_java(needs["java"])


def check_drafts(needs: Mapping[str, Sequence[str]], systems: Sequence[Sequence[Draft]], declared: Declared) -> None:
    """Refuses chest metrics for a system that writes in another language than English."""
    for drafts in systems if "chest" in needs and declared.language == "auto" else ():
        if (language := detect_language(draft.text for draft in drafts)) != ENGLISH:
            raise UserError(
                f"The texts of {drafts[0].system!r} seem to be in {NAMES[language]}. Chest metrics read English. "
                "If they are English, pass --language en."
            )


def find_java(metrics: Sequence[str]) -> str:
    if not (java := shutil.which("java")):
        raise UserError(
            "There is no `java` on the PATH. Install one (apt install default-jre-headless, or conda install openjdk), "
            f"or take what needs Java out of the metrics: {', '.join(metrics)}."
        )
    return java
