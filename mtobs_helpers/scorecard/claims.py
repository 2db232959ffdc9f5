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
        It fails that rule. Leaning the paper's way earns nothing.
    CALIBRATED
        It agrees, but the simulation was tuned so that it would. That is no evidence.
    UNTESTABLE
        We lack the data, the precision or the paper's details to decide.
    """

    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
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
        Text: "reproduced", "not reproduced", "follows from the calibration" or
        "cannot be tested here".
    rule : str, default ""
        What our result has to do for the claim to be reproduced, as one sentence of plain text.
        It is empty if no test could be made.
    """

    where: str
    claim: str
    paper: str
    ours: str
    verdict: Verdict
    rule: str = ""


def verdict(holds: object) -> Verdict:
    """Name the outcome of a rule that could be tested.

    Parameters
    ----------
    holds : bool
        Whether our result meets the rule.

    Returns
    -------
    Verdict
        `REPRODUCED` or `NOT_REPRODUCED`.
    """
    return Verdict.REPRODUCED if holds else Verdict.NOT_REPRODUCED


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
    value, low, high = (f"{x:z.{digits}f}" for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})"
