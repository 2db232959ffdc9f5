"""A claim of a paper, and the rules that give it a verdict."""

import tomllib
from dataclasses import dataclass
from typing import Any

from ..files import SOURCES
from ..roc.estimate import Estimate


def published() -> dict[str, Any]:
    """Return the numbers that the papers print, under "li" and "edwards"."""
    return tomllib.loads((SOURCES / "data" / "published.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Claim:
    """One row of the scorecard."""

    where: str
    claim: str
    paper: str
    ours: str
    verdict: str


def verdict(holds: object, same_direction: object = False) -> str:
    """Name the outcome of a claim's rule."""
    if holds:
        return "reproduced"
    return "reproduced in direction only" if same_direction else "not reproduced"


def brief(estimate: Estimate, digits: int = 3) -> str:
    """Write an estimate and its interval compactly."""
    return f"{estimate.value:.{digits}f} ({estimate.low:.{digits}f} to {estimate.high:.{digits}f})"


def gap_claim(where: str, claim: str, paper: float, ours: Estimate) -> Claim:
    """A difference in AUC: its sign must be established, and its size within 0.02."""
    positive = ours.low > 0
    close = positive and abs(ours.value - paper) <= 0.02
    return Claim(where, claim, f"{paper:.3f}", brief(ours), verdict(close, positive))


def small_claim(where: str, claim: str, paper: float, ours: Estimate, ideal: float) -> Claim:
    """A departure from `ideal` that is said to be small: ours must be within a factor of two."""
    factor = (ours.value - ideal) / (paper - ideal)
    return Claim(where, claim, f"{paper:g}", brief(ours), verdict(0.5 <= factor <= 2, factor < 0.5))
