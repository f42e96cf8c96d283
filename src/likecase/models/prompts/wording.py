"""CEMRAG's Table 1, and RGG's two prompts.

The three quoted texts are the paper's, joined as its authors' code joins them. RGG prints no prompt, so those are ours.
"""

from collections.abc import Sequence

from likecase.config.generators import Strategy

INSTRUCTION = "Provide a description of the findings in the radiology image"
TASK = (
    "Write the report of the radiology image taking information from similar FINDINGS. "
    "Consider as more relevant sentences that contain any of the KEYWORDS in the FINDINGS"
)
FINAL_INSTRUCTION = "Write a paragraph with only the report relying in detail on the FINDINGS"

WORDING: dict[Strategy, str] = {
    "image-only": f"{INSTRUCTION}.",
    "concepts": f"{INSTRUCTION} given these possible keywords: {{keywords}}",
    "rag": f"{INSTRUCTION} given these similar image findings: {{neighbours}}",
    "cemrag": (
        f"### TASK\n{TASK}.\n\n### KEYWORDS: {{keywords}}\n"
        f"### FINDINGS\n{{neighbours}}\n### END FINDINGS\n{FINAL_INSTRUCTION}."
    ),
    "summarise": (
        "These captions describe histopathology images that look like a new image.\n{neighbours}\n"
        "Summarise them as one short caption for the new image. Use only what they say, and write only the caption."
    ),
    "caption": "Write one short caption for this histopathology image, naming the tissue and its main findings.",
}


def write_prompt(
    strategy: Strategy, concepts: Sequence[str], reports: Sequence[str], wording: str | None = None
) -> str:
    # One line each, so that a report cannot open a section of the prompt.
    lines = [" ".join(report.split()) for report in reports]
    if strategy == "rag":
        listed = ", ".join(f"{number}) {line}" for number, line in enumerate(lines, 1))
    else:
        listed = "\n".join(f"{number}. {line.rstrip('.,')}" for number, line in enumerate(lines, 1))
    keywords = ", ".join(concepts)
    return (wording or WORDING[strategy]).format(keywords=keywords or "none", neighbours=listed or "none").strip()
