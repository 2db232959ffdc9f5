"""The papers' numbers, our measurements of the same things, and the verdicts."""

from .claims import Claim, published
from .edwards import coverage_table, edwards_claims
from .li import spect_claims
from .li_theory import theory_claims
from .measures import (
    covariance_measures,
    crossing_points,
    gap_summary,
    jackknife,
    one_parameter_agreement,
    optimum_gap,
    sweep_study,
    valley_depth,
)

__all__ = [
    "Claim",
    "covariance_measures",
    "coverage_table",
    "crossing_points",
    "edwards_claims",
    "gap_summary",
    "jackknife",
    "one_parameter_agreement",
    "optimum_gap",
    "published",
    "spect_claims",
    "sweep_study",
    "theory_claims",
    "valley_depth",
]
