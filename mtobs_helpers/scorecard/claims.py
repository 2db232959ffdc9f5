"""A claim of a paper, and the rules that give it a verdict."""

import tomllib
from dataclasses import dataclass
from typing import Any

from ..files import SOURCES
from ..roc.estimate import Estimate


def published() -> dict[str, Any]:
    """Read the numbers that the two papers print.

    Returns
    -------
    dict
        The contents of `data/published.toml`, under "li" and "edwards".
    """
    return tomllib.loads((SOURCES / "data" / "published.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Claim:
    """One row of the scorecard.

    Attributes
    ----------
    where : str
        The place in the paper.
    claim : str
        What is claimed, with our numerical condition if the paper gives none.
    paper, ours : str
        The paper's value, and ours with its 95% interval.
    verdict : str
        "reproduced", "reproduced in direction only", "not reproduced" or "calibrated".
    """

    where: str
    claim: str
    paper: str
    ours: str
    verdict: str


def verdict(holds: object, same_direction: object = False) -> str:
    """Name the outcome of a claim's rule.

    Parameters
    ----------
    holds : bool
        Whether our result meets the rule.
    same_direction : bool, default False
        Whether it at least leans the paper's way.

    Returns
    -------
    str
        "reproduced", "reproduced in direction only" or "not reproduced".
    """
    if holds:
        return "reproduced"
    return "reproduced in direction only" if same_direction else "not reproduced"


def brief(estimate: Estimate, digits: int = 3) -> str:
    """Write an estimate and its interval compactly.

    Parameters
    ----------
    estimate : Estimate
        A value with its interval.
    digits : int, default 3
        The number of decimals.

    Returns
    -------
    str
        The value, and the interval's ends in brackets.
    """
    return f"{estimate.value:.{digits}f} ({estimate.low:.{digits}f} to {estimate.high:.{digits}f})"


def gap_claim(where: str, claim: str, paper: float, ours: Estimate) -> Claim:
    """Judge a difference in AUC: its sign must be established, and its size within 0.02.

    Parameters
    ----------
    where, claim : str
        As in `Claim`.
    paper : float
        The paper's value.
    ours : Estimate
        Our value.

    Returns
    -------
    Claim
        The row, with its verdict.
    """
    positive = ours.low > 0
    close = positive and abs(ours.value - paper) <= 0.02
    return Claim(where, claim, f"{paper:.3f}", brief(ours), verdict(close, same_direction=positive))


def small_claim(where: str, claim: str, paper: float, ours: Estimate, ideal: float) -> Claim:
    """Judge a departure that is said to be small: ours must be within a factor of two.

    Parameters
    ----------
    where, claim : str
        As in `Claim`.
    paper : float
        The paper's value.
    ours : Estimate
        Our value.
    ideal : float
        The value from which both depart.

    Returns
    -------
    Claim
        The row, with its verdict.
    """
    factor = (ours.value - ideal) / (paper - ideal)
    outcome = verdict(0.5 <= factor <= 2, same_direction=factor < 0.5)
    return Claim(where, claim, f"{paper:g}", brief(ours), outcome)
