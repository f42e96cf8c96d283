"""A plain sentence for each finding that a draft states. A neighbour's would bring its lobe, size or cause along."""

from collections.abc import Sequence

from likecase.consensus.claims import Claim
from likecase.findings.mentions import sentence_mentions
from likecase.findings.phrases import SHOWN_BY
from likecase.findings.targets import read_claims

# What follows "There". A finding without a place for its side never gets one.
PHRASES = {
    "Enlarged Cardiomediastinum": "is mediastinal widening",
    "Cardiomegaly": "is cardiomegaly",
    "Lung Opacity": "is {side} lung opacity",
    "Lung Lesion": "is a {side} pulmonary nodule or mass",
    "Edema": "is pulmonary edema",
    "Consolidation": "is {sided} consolidation",
    "Pneumonia": "is {sided} pneumonia",
    "Atelectasis": "is {sided} atelectasis",
    "Pneumothorax": "is a {side} pneumothorax",
    "Pleural Effusion": "is a {side} pleural effusion",
    "Pleural Other": "is {side} pleural thickening",
    "Fracture": "is a {sided} fracture",
    "Support Devices": "is a {sided} support device",
    "adenopathy": "is adenopathy",
    "blunting": "is {side} costophrenic blunting",
    "bone deformity": "is a bony deformity",
    "bone loss": "is osteopenia",
    "calcification": "is calcification",
    "degenerative change": "are degenerative changes",
    "density": "is a {sided} focal density",
    "fibrosis": "is {sided} fibrosis",
    "free air": "is free air",
    "granuloma": "are {sided} granulomatous changes",
    "hernia": "is a hernia",
    "hyperinflation": "is hyperinflation of the lungs",
    "low volumes": "are low lung volumes",
    "pericardial effusion": "is a pericardial effusion",
    "raised diaphragm": "is {side} diaphragmatic elevation",
    "spinal curvature": "is curvature of the spine",
    "stent": "is a stent",
    "subcutaneous air": "is {sided} subcutaneous emphysema",
    "surgery": "are postsurgical changes",
    "tortuous aorta": "is tortuosity of the aorta",
    "tuberculosis": "is tuberculosis",
}
DENIALS = {
    "cardiomegaly": "The heart is not enlarged.",
    "consolidation": "No consolidation.",
    "oedema": "No pulmonary edema.",
    "pleural effusion": "No pleural effusion.",
    "pneumothorax": "No pneumothorax.",
}
"""For a neighbour that denies one of these in a sentence which cannot be borrowed."""


def word_claim(claim: Claim) -> str:
    """Gives "There is a left pleural effusion." if the claim is flat, and otherwise "Possible pleural effusion."."""
    verb, phrase = PHRASES[claim.target].split(" ", 1)
    side, sided = (claim.side, f"{claim.side}-sided") if claim.side else ("", "")
    if claim.side == "both" and "{" in phrase:
        phrase, side, sided = phrase.removeprefix("a "), "bilateral", "bilateral"
    phrase = " ".join(phrase.format(side=side, sided=sided).split())
    return f"There {verb} {phrase}." if claim.flat else f"Possible {phrase.removeprefix('a ')}."


def state(claim: Claim, texts: Sequence[str]) -> tuple[str, int | None]:
    """The claim's sentence, and the place of the first text that backs it. A side that none backs is left out."""
    for sentence in (word_claim(claim), word_claim(claim._replace(side=None))):
        ours = sentence_mentions(sentence)[0]
        for place, text in enumerate(texts):
            for finding, side in read_claims(text).findings:
                if finding in (ours.finding, *SHOWN_BY.get(ours.finding, ())) and ours.side in (None, side):
                    return sentence, place
    return sentence, None
