"""What CoNLL-U records of raw text: contractions as multiword tokens, and white space in MISC."""

from collections.abc import Sequence
from itertools import pairwise

from jaxparse.syntax.conll import ABSENT, Conll
from jaxparse.syntax.spacing import Spacing
from jaxparse.text.words import is_fused

_USUAL_GAPS = {" ": ABSENT, "": "SpaceAfter=No"}
# UD's escapes for white space.
_SPACES = {code: f"\\u{code:04X}" for code in range(0x3001) if chr(code).isspace()}
_SPACES |= str.maketrans({" ": r"\s", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def with_spacing(conll: Conll, words: Sequence[str], spacing: Spacing) -> Conll:
    """Adds range rows and MISC to a sentence that has only comments."""
    before, *gaps = spacing.gaps
    misc = [_USUAL_GAPS.get(gap) or f"SpacesAfter={gap.translate(_SPACES)}" for gap in gaps]
    apart = (
        at for at in range(1, len(words)) if gaps[at - 1] or not is_fused(*words[at - 1 : at + 1])
    )
    tokens, others = list(pairwise([0, *apart, len(words)])), list(conll.others)
    if before := before.removeprefix("\ufeff"):
        last = tokens[0][1] - 1
        both = f"{misc[last]}|SpacesBefore={before.translate(_SPACES)}"
        misc[last] = both.removeprefix(f"{ABSENT}|")
    for first, end in tokens:
        if end - first > 1:
            row = [f"{first + 1}-{end}", "".join(words[first:end]), *[ABSENT] * 7, misc[end - 1]]
            others.append((len(others) + first, "\t".join(row)))
            misc[first:end] = [ABSENT] * (end - first)
    return conll._replace(misc=misc, others=others)
