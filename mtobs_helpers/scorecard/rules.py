"""How a measurement with an interval becomes a verdict.

A rule has three outcomes: the claim is established, it is ruled out, or the interval is too wide
to say. The last is `Verdict.UNTESTABLE`, but only until `settle` sees the size of the study.
"""

from dataclasses import replace

import numpy as np

from ..metrics.estimate import Z_95, Estimate
from ..spect import Parameters, Study
from ..stats.diagnostics import IMPORTANT_AUC
from .claims import Claim, Verdict, published


def inside(ours: Estimate, low: float = -np.inf, high: float = np.inf) -> Verdict:
    """Ask for our whole interval to lie within a range.

    Parameters
    ----------
    ours : Estimate
        Our measurement.
    low, high : float, optional
        The ends of the range in which the claim is true. They are not part of it.

    Returns
    -------
    Verdict
        Undecided if the interval reaches across an end.
    """
    if low < ours.low and ours.high < high:
        return Verdict.REPRODUCED
    if ours.high <= low or high <= ours.low:
        return Verdict.NOT_REPRODUCED
    return Verdict.UNTESTABLE


def important(gain: Estimate) -> Verdict:
    """Ask for a gain in AUC that counts by the standard of Li et al.: over 0.01, with p < 0.05.

    Parameters
    ----------
    gain : Estimate
        A difference of two AUCs.

    Returns
    -------
    Verdict
        Undecided if it falls short although its interval reaches past 0.01.
    """
    if gain.value > IMPORTANT_AUC and gain.low > 0:
        return Verdict.REPRODUCED
    return Verdict.UNTESTABLE if gain.high > IMPORTANT_AUC else Verdict.NOT_REPRODUCED


def agrees(ours: Estimate, paper: float, paper_error: float) -> Verdict:
    """Ask for a positive gap to match a paper's, within the errors of both.

    A large error must not buy agreement. So ours may be no larger than the paper's, and the
    difference may never exceed half of the gap that is being tested.

    Parameters
    ----------
    ours : Estimate
        Our gap.
    paper, paper_error : float
        The paper's gap and its standard error.

    Returns
    -------
    Verdict
        Undecided if the two agree only thanks to large errors.
    """
    miss = abs(ours.value - paper)
    if miss > Z_95 * np.hypot(ours.se, paper_error):
        return Verdict.NOT_REPRODUCED
    if miss <= paper / 2 and ours.se <= paper_error and ours.low > 0:
        return Verdict.REPRODUCED
    return Verdict.UNTESTABLE


def all_of(*verdicts: Verdict) -> Verdict:
    """Ask for several conditions at once.

    Parameters
    ----------
    *verdicts
        The outcome of each.

    Returns
    -------
    Verdict
        The worst of them.
    """
    for worst in (Verdict.NOT_REPRODUCED, Verdict.UNTESTABLE):
        if worst in verdicts:
            return worst
    return Verdict.REPRODUCED


def no_test(where: str, claim: str, paper: str, reason: str) -> Claim:
    """Make the row of a claim for which we have no test.

    Parameters
    ----------
    where, claim, paper : str
        As in `Claim`.
    reason : str
        Why not.

    Returns
    -------
    Claim
        A row without a rule.
    """
    return Claim(where, claim, paper, ours=reason, verdict=Verdict.UNTESTABLE)


def settle(claim: Claim, cases: int) -> Claim:
    """Count an undecided test as a miss, if the study has as many cases as the paper's.

    Parameters
    ----------
    claim : Claim
        A row. One without a rule was never tested, and stays as it is.
    cases : int
        The size of our study.

    Returns
    -------
    Claim
        The row with its final verdict.
    """
    undecided = claim.verdict == Verdict.UNTESTABLE and claim.rule
    if undecided and cases >= published()["li"]["cases"]:
        return replace(claim, verdict=Verdict.NOT_REPRODUCED)
    return claim


def has_our_calibration(study: Study) -> bool:
    """Say whether a study was made with the physics that this release calibrated.

    Parameters
    ----------
    study : Study
        A simulation, of any size and seed.

    Returns
    -------
    bool
        False if any parameter differs from its default.
    """
    return study.parameters.model_dump() == Parameters().model_dump()


def without_credit(claim: Claim, study: Study) -> Claim:
    """Take the credit from an agreement that tuning to Table VI would bring about. A miss stays.

    Parameters
    ----------
    claim : Claim
        A row that depends on the per-defect Tc AUCs alone.
    study : Study
        The simulation. With other physics than ours, we cannot know how it was tuned.

    Returns
    -------
    Claim
        The row, never with the verdict "reproduced".
    """
    if claim.verdict != Verdict.REPRODUCED:
        return claim
    if has_our_calibration(study):
        return replace(claim, verdict=Verdict.CALIBRATED)
    reason = f"{claim.ours}; it agrees, but this study may have been tuned to"
    return no_test(claim.where, claim.claim, claim.paper, f"{reason} Table VI")
