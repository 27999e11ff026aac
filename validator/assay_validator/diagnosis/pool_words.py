"""What a pool means by the words in which it rejects a share.

Pools number their errors differently, so only the words tell. They never choose what is done with
a share.
"""

import re

from assay_stratum.errors import Code
from assay_stratum.messages import NO_REASON
from assay_validator.diagnosis.finding import Cause

MISSED = Cause.DIFFICULTY
"""The hash did not meet the target, which can have any cause."""

# The first that fits is taken, so "incorrect size of ntime" is malformed.
_MEANINGS = {
    MISSED: "low.?diff|diff\\w* too low|(above|below) target|high.hash|h-not-zero"
    "|invalid (solution|proof)|(bad|invalid).mix",
    Cause.DUPLICATE: "duplicate|\\bdupe?\\b",
    Cause.STALE: "stale|job.*(not found|expired)|(invalid|unknown).(job|work\\b)|prevblk|inconclus",
    Cause.MALFORMED: "size|length|malformed|hex|param|extranonce.?2|nonce2",
    Cause.NTIME: "ntime|time.(too|out|roll)|(invalid|bad).time",
    Cause.VERSION_ROLLING: "version|rolling|mask",
    Cause.LOGIN: "authori[sz]|not subscribed|worker|user|account|address|wallet|banned",
}
_PATTERNS = {cause: re.compile(words, re.IGNORECASE) for cause, words in _MEANINGS.items()}
_WORDLESS = {Code.STALE: Cause.STALE, Code.DUPLICATE: Cause.DUPLICATE, Code.LOW_DIFFICULTY: MISSED}
_REACHED = re.compile(r"low difficulty share(?: of|:| \()\s*(\d+(?:\.\d+)?(?:e[-+]?\d+)?)", re.I)


def meaning_of(code: int | None, text: str) -> Cause | None:
    if text in ("", NO_REASON):
        return next((cause for known, cause in _WORDLESS.items() if known == code), None)
    # What follows the first sentence is advice, as in Assay's own answers.
    words = text.partition(". ")[0]
    named = (cause for cause, pattern in _PATTERNS.items() if pattern.search(words))
    return next(named, MISSED if "invalid share" in words.lower() else None)


def difficulty_reached(text: str) -> float | None:
    """The share's difficulty by the pool's own hash, which NOMP, miningcore and Assay quote."""
    match = _REACHED.search(text)
    return float(match[1]) if match else None
