"""The three-class ideal observer: exact operating points and their Monte Carlo estimates."""

from .conditions import COORDINATES, random_conditions, validate
from .criteria import Criteria, expected_utility
from .discriminants import fit_normal_model, held_out_log_ratios
from .exact import decision_regions, exact_operating_point
from .models import Bivariate, Multivariate, Univariate, log_likelihood_ratios
from .montecarlo import (
    INTERVALS,
    OperatingPoint,
    binomial_interval,
    count_operating_point,
    estimate_operating_point,
)
from .volume import vus

__all__ = [
    "COORDINATES",
    "INTERVALS",
    "Bivariate",
    "Criteria",
    "Multivariate",
    "OperatingPoint",
    "Univariate",
    "binomial_interval",
    "count_operating_point",
    "decision_regions",
    "estimate_operating_point",
    "exact_operating_point",
    "expected_utility",
    "fit_normal_model",
    "held_out_log_ratios",
    "log_likelihood_ratios",
    "random_conditions",
    "validate",
    "vus",
]
