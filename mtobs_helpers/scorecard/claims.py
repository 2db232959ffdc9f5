"""A claim of a paper, and the verdicts that it can get."""

import tomllib
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ..files import SOURCES
from ..metrics.estimate import Estimate


def published() -> dict[str, Any]:
    """Read the numbers that the two papers print.

    Returns
    -------
    dict
        The contents of `data/published.toml`, under "li" and "edwards".
    """
    return tomllib.loads((SOURCES / "data" / "published.toml").read_text(encoding="utf-8"))


class Verdict(StrEnum):
    """What became of a claim. Each member is also its own text.

    Attributes
    ----------
    REPRODUCED
        Our result meets a rule that it could have failed.
    NOT_REPRODUCED
        Our data decide against the claim.
    TOO_CLOSE
        Our result falls short of the rule, but its interval leaves the claim open.
    CALIBRATED
        It agrees, but the simulation was tuned so that it would. That is no evidence.
    UNTESTABLE
        We lack the paper's details, or a run of the size and kind that the test needs.
    """

    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
    TOO_CLOSE = "too close to call"
    CALIBRATED = "follows from the calibration"
    UNTESTABLE = "cannot be tested here"


@dataclass(frozen=True)
class Claim:
    """One row of the scorecard.

    Attributes
    ----------
    where : str
        The place in the paper.
    claim : str
        What is claimed, in a few words.
    paper : str
        The paper's value, with its error if it gives one.
    ours : str
        Our value with its 95% interval, or the reason why we have none.
    verdict : Verdict
        Text: "reproduced", "not reproduced", "too close to call", "follows from the calibration"
        or "cannot be tested here".
    rule : str, default ""
        What our result has to do for the claim to be reproduced, in plain text. It is empty if no
        test could be made.
    reason : str, default ""
        Why the claim has its verdict, in plain text that can stand alone.
    """

    where: str
    claim: str
    paper: str
    ours: str
    verdict: Verdict
    rule: str = ""
    reason: str = ""


def no_test(where: str, claim: str, paper: str, why: str) -> Claim:
    """Make the row of a claim for which we have no test. `why` is a clause."""
    return Claim(where, claim, paper, why, Verdict.UNTESTABLE, reason=f"{why.capitalize()}.")


def brief(estimate: Estimate, digits: int = 3) -> str:
    """Write an estimate, and its interval in brackets."""
    value, low, high = (f"{x:z.{digits}f}" for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})"
