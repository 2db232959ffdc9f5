"""How far apart one sub-ensemble's classes are, and the law by which that distance varies."""

from dataclasses import dataclass, replace

import numpy as np

from ...observers.whitening import whiten
from ...validation import Floats, Ints
from .departures import shape_evidence, twin_evidence, variance_evidence
from .law import Law, NotApplicableError
from .shape import equivalent_d_prime, moment_influences
from .strata import Contrasts, split_residuals

#: Cases needed in each class: fewer show too little of how cases differ.
FEWEST_CASES = 4
#: Normal deviates beyond which the data are taken to show a departure from the exact model.
SUSPECT, CLEAR = 2.0, 3.0
TAILS = 1.65
#: The variance in a typical direction counts as this many cases beside that along the template.
PRIOR_CASES = 6
#: The shape of the scores is read at a d' in this range, where it is well defined.
SHAPE_RANGE = (0.7, 3.5)


@dataclass(frozen=True, eq=False)
class Separation:
    """The squared distance between the classes, in a sample."""

    observed: float
    law: Law
    #: Each case's influence on the distance, up to a common factor.
    influence: Floats
    #: What the law allows for; nothing if it is the exact one.
    allowances: tuple[str, ...] = ()
    #: The degrees of freedom with which the law's spread is known.
    dof: float = np.inf
    #: The d' that is equivalent to the AUC, over the distance between the classes.
    shape: float = 1.0
    #: Under clearly heavy tails, the images in the smaller class; else infinity.
    unseen: float = np.inf

    @property
    def unbiased(self) -> float:
        """The almost unbiased estimate of d'^2."""
        return float(self.shape**2 * self.law.unbiased(self.observed))

    def variance(self, squared: float) -> float:
        """Return the variance of `unbiased` at a true d'^2."""
        return float(self.shape**4 * self.law.variance(max(squared, 0) / self.shape**2))


def separation(features: Floats, truth: Ints, case: Ints, where: str) -> Separation:
    """Measure one sub-ensemble, whose cases are numbered from 0 without gaps."""
    cases = [len(np.unique(case[truth == t])) for t in (0, 1)]
    if min(cases) < FEWEST_CASES:
        raise NotApplicableError(
            f"{where} has {cases[0]} cases with absent images and {cases[1]} with present ones, "
            f"and a fully trained value needs {FEWEST_CASES} of each; add cases"
        )
    white = whiten(features, truth)
    if len(truth) < white.rank + 4:
        raise NotApplicableError(
            f"{where} has {len(truth)} images, and a fully trained value for {white.rank} "
            f"channels needs {white.rank + 4}; add cases or use fewer channels"
        )
    white.require_training_rows(len(truth), where)
    if white.rank == 0:
        raise NotApplicableError(f"no feature varies in {where}, so there is nothing to train on")
    gap = (white.means[1] - white.means[0]) @ white.matrix
    residuals, balanced_gap = _balanced(white.residuals, gap, truth)
    scores = residuals @ _direction(balanced_gap)
    contrasts = split_residuals(residuals, truth, case)

    allowances = _dependence(white.residuals, gap, truth, case)
    tails, trust = contrasts.tails()
    shape = shape_evidence(scores, truth)
    if tails > TAILS or shape > CLEAR:
        allowances += ("non-normal images",)
    if not allowances:
        absent, present = np.bincount(truth)
        influence = _influence(scores, truth, case, np.linalg.norm(balanced_gap))
        return Separation(gap @ gap, Law.exact(absent, present, white.rank), influence)
    if contrasts.spare < 0.5:
        raise NotApplicableError(
            f"the images of a case are so alike in {where} that its {case.max() + 1} cases cannot "
            f"support {white.rank} channels; add cases or use fewer channels"
        )
    law = contrasts.law(trust if tails > TAILS else 0.0)
    result = _adjusted(balanced_gap @ balanced_gap, law, contrasts, scores, truth, case, allowances)
    if max(tails, shape - 1) > CLEAR:
        return replace(result, unseen=np.bincount(truth).min())
    return result


def _direction(gap: Floats) -> Floats:
    length = np.linalg.norm(gap)
    return gap / length if length > 0 else np.eye(len(gap))[0]


def _balanced(residuals: Floats, gap: Floats, truth: Ints) -> tuple[Floats, Floats]:
    """Whiten again, by the plain mean of the two classes' mean squares."""
    weights = 1 / (2 * np.bincount(truth)[truth])
    matrix = np.linalg.inv(np.linalg.cholesky(residuals.T @ (residuals * weights[:, None]))).T
    return residuals @ matrix, gap @ matrix


def _dependence(residuals: Floats, gap: Floats, truth: Ints, case: Ints) -> tuple[str, ...]:
    """Name what, other than non-normality, rules out the exact law."""
    if np.bincount(2 * case + truth).max() > 1:
        return ("several images in a case",)
    views = residuals, residuals @ _direction(gap)[:, None]
    found: tuple[str, ...] = ()
    if twin_evidence(views[0], truth, case) > SUSPECT or any(
        abs(twin_evidence(view, truth, case)) > CLEAR for view in views
    ):
        found += ("twins",)
    limit = CLEAR if 2 * truth.sum() == len(truth) else SUSPECT
    if any(abs(variance_evidence(view, truth)) > limit for view in views):
        found += ("unequal covariances",)
    return found


def _influence(scores: Floats, truth: Ints, case: Ints, distance: float) -> Floats:
    on_gap, on_log_sd = moment_influences(scores, truth)
    return np.bincount(case, on_gap - distance * on_log_sd)


def _adjusted(
    observed: float,
    law: Law,
    contrasts: Contrasts,
    scores: Floats,
    truth: Ints,
    case: Ints,
    allowances: tuple[str, ...],
) -> Separation:
    """Correct a law that holds in a typical direction by what the scores themselves show."""
    distance, shape = np.sqrt(observed), 1.0
    influence = _influence(scores, truth, case, distance)
    if "non-normal images" in allowances:
        distance = np.clip(np.sqrt(max(law.unbiased(observed), 0)), *SHAPE_RANGE)
        equivalent, by_image = equivalent_d_prime(scores, truth, distance)
        shape = max(equivalent / distance, 0.1)
        influence = np.bincount(case, by_image) / shape

    of_gap, of_variance = contrasts.usual_variances()
    ratio = influence @ influence / (of_gap + distance**2 * of_variance / 4)
    cases = min(len(np.unique(case[truth == t])) for t in (0, 1)) - 1
    ratio = (cases * ratio + PRIOR_CASES) / (cases + PRIOR_CASES)
    dof = 1 / max(1 / law.dof + (ratio - 1) * of_variance / 2, ratio / law.dof / 2)
    law = replace(law, along=law.along * ratio, dof=dof)
    return Separation(observed, law, influence, allowances, 2 * (cases + PRIOR_CASES), shape)
