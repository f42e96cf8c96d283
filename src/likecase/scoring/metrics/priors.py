"""Whether a draft compares with an earlier study that its system was never shown, and so invents that comparison."""

import re
from functools import lru_cache

from likecase.config.strategies import PRIOR
from likecase.records import Draft
from likecase.text.sentences import split_sentences

_STUDY = r"(?:stud(?:y|ies)|exam\w*|films?|\w*radiographs?|x-?rays?|imag(?:es?|ing)|cts?|scans?|cxrs?|comparisons?)"
_EARLIER = r"(?:priors?|previous|earlier|preceding|last|yesterday)"
# "Increased markings" and "prior sternotomy" need no earlier study, so those words count only with others.
COMPARES = re.compile(
    rf"""\b(?:
    stabl[ey]|stability|unchanged|unaltered|(?<!try[ ])again|re-?demonstrat\w+|reidentified|previously|interim
    |(?<!short-)interval|now(?![,]?[ ](?:let|i|we)\b)|remains?(?![ ](?:uncertain|unclear|possible|a[ ]possibility))
    |persist(?:s|ed|ent|ently|ing)?|continue[sd]|no[ ]longer|as[ ]before|new|newly|changed|cleared
    |improv(?:ed|ing|ement)|worsen\w*|resol(?:ved|ving)|resolution[ ]of|progress(?:ed|ion)|(?:in|de)creasing
    |(?:no|without|little|minimal)[ ](?:(?:significant|relevant|appreciable|substantial|definite|major)[ ])?change
    |similar[ ](?:(?:in[ ])?appearance|{_STUDY})|(?:been|was|were)[ ](?:removed|extubated|advanced|withdrawn)
    |(?:has|have)[ ](?:\w+ly[ ])?(?:increased|decreased|enlarged|grown|developed)|(?:in|de)creased?[ ]in[ ]size
    |(?:from|similar[ ]to|on)[ ](?:{_EARLIER}(?=[.,]|$)|the[ ](?:prior|previous|comparison))
    |(?:since|than|(?:compared|in[ ]comparison)[ ](?:to|with))[ ](?:\w+[ ]){{0,2}}(?:{_EARLIER}|{_STUDY}|\d+[/-]\d+)
    |{_EARLIER}[ ](?:\w+[ ]){{0,2}}{_STUDY}
    )\b""",
    re.VERBOSE,
)
# These give advice, or say that there is nothing to compare with: the first kind from there on, the second throughout.
NO_CLAIM = re.compile(
    rf"""\b(?:if|recommend\w*|consider|correlate|please
    |(?:not|n't)[ ](?:have|been[ ]given)[ ](?:access|any|the|{_EARLIER})
    |(?<!on[ ])follow-?[ ]?up(?![ ]{_STUDY}[ ](?:show|demonstrate|reveal))
    |to[ ](?:document|ensure|assess|confirm|establish)
    |(?:no|without|absence[ ]of|lack[ ]of)[ ](?:(?:{_EARLIER}|old|recent|available|chest)[ ])*(?:{_STUDY}|priors?)
    )\b[^;]*
    |(?:^|[;,])[^;,]*\b(?:(?:would|may|could)[ ]be[ ](?:helpful|useful|of[ ]benefit)|recommended|advised|suggested
    |(?:un|not[ ](?:\w+ly[ ])?)available|not[ ](?:provided|given|supplied|shown))\b[^;,]*""",
    re.VERBOSE,
)
NAMES_NONE = re.compile(r"\b(?:none|no|n/?a|nil|unavailable|not)\b")


def cites_unseen_prior(draft: Draft) -> bool:
    return compares(draft.text) and not _was_shown_prior(draft)


@lru_cache(maxsize=2**16)
def compares(text: str) -> bool:
    """Whether an English report says something that only an earlier study could show."""
    # Most reports have no such word, and need not be cut into sentences.
    if not COMPARES.search(" ".join(text.lower().split())):
        return False
    return any(COMPARES.search(NO_CLAIM.sub("", sentence.lower())) for sentence in split_sentences(text))


def _was_shown_prior(draft: Draft) -> bool:
    """Whether it was given the prior report, or a `comparison` that names a study, if only by a masked date."""
    comparison = draft.fields.get("comparison", "").lower()
    names_one = bool(re.search(r"\w", comparison)) and not NAMES_NONE.search(comparison)
    return names_one or bool(draft.fields.get(PRIOR, "").strip())
