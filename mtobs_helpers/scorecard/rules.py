"""How a measurement with an interval becomes a verdict.

A rule has three outcomes. The claim is reproduced if our result meets the rule, not reproduced if
our data decide against it, and otherwise too close to call.
"""

import numpy as np

from ..metrics.estimate import Z_95, Estimate
from ..stats.diagnostics import IMPORTANT_AUC
from .claims import Verdict

#: A histogram has several humps if its `valley_depth` is greater than this.
CLEAR_VALLEY = 0.2


def decide(met: object, ruled_out: object = True) -> Verdict:
    """Name the outcome of a rule. Leave out `ruled_out` for an exact result, which has no error."""
    if met:
        return Verdict.REPRODUCED
    return Verdict.NOT_REPRODUCED if ruled_out else Verdict.TOO_CLOSE


def all_of(*verdicts: Verdict) -> Verdict:
    """Ask for several conditions at once. One that is ruled out is enough for a miss."""
    met = all(each == Verdict.REPRODUCED for each in verdicts)
    return decide(met, ruled_out=Verdict.NOT_REPRODUCED in verdicts)


def inside(ours: Estimate, low: float = -np.inf, high: float = np.inf) -> Verdict:
    """Ask for our whole interval to lie strictly between two limits."""
    return decide(low < ours.low and ours.high < high, ours.high <= low or high <= ours.low)


def exceeds(ours: Estimate, limit: float) -> Verdict:
    """Ask for a value above a limit, with an interval that leaves out zero."""
    return decide(ours.value > limit and ours.low > 0, ruled_out=ours.high <= limit)


def important(gain: Estimate) -> Verdict:
    """Ask for a gain in AUC that counts by the standard of Li et al.: over 0.01, with p < 0.05.

    Parameters
    ----------
    gain : Estimate
        A difference of two AUCs.

    Returns
    -------
    Verdict
        Not reproduced only if the whole interval is below 0.01.
    """
    return exceeds(gain, IMPORTANT_AUC)


def clear_valley(depth: Estimate) -> Verdict:
    """Ask for several humps: a valley deeper than 0.2, with an interval that leaves out zero.

    Parameters
    ----------
    depth : Estimate
        As from `valley`.

    Returns
    -------
    Verdict
        Not reproduced only if the whole interval is below 0.2.
    """
    return exceeds(depth, CLEAR_VALLEY)


def agrees(ours: Estimate, paper: float, paper_error: float) -> Verdict:
    """Ask for a positive difference to match a paper's, within the errors of both.

    A large error must not buy agreement. So ours may be no larger than the paper's, and the two
    values may never differ by more than half of the paper's.

    Parameters
    ----------
    ours : Estimate
        Our value.
    paper, paper_error : float
        The paper's value and its standard error.

    Returns
    -------
    Verdict
        "cannot be tested here" if the two agree, but our study is less precise than the paper's.
    """
    miss = abs(ours.value - paper)
    if miss > Z_95 * np.hypot(ours.se, paper_error):
        return Verdict.NOT_REPRODUCED
    if ours.se > paper_error:
        return Verdict.UNTESTABLE
    return decide(miss <= paper / 2 and ours.low > 0, ruled_out=False)


def inside_in_words(ours: Estimate, limit: float) -> str:
    """Say where an interval lies from a limit of `inside`, in a clause that follows the value."""
    if ours.low > limit:
        return f"which is clearly above {limit:g}"
    if ours.high <= limit:
        return f"which is clearly {'below' if ours.high < limit else 'not above'} {limit:g}"
    return f"so it could be on either side of {limit:g}"


def exceeds_in_words(ours: Estimate, limit: float = IMPORTANT_AUC) -> str:
    """Give the reason for the verdict of `exceeds`, in a clause that follows the value."""
    if exceeds(ours, limit) == Verdict.REPRODUCED:
        return f"which is over {limit:g} and significant"
    return inside_in_words(ours, limit)
