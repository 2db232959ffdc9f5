"""How far apart one sub-ensemble's classes are, and the law by which that distance varies."""

from dataclasses import dataclass, replace

import numpy as np

from ...observers.whitening import Whitening, whiten
from ...validation import Floats, Ints
from . import departures
from .law import Law, NotApplicableError
from .shape import equivalent_d_prime, moment_influences
from .strata import Contrasts, split_residuals

#: Cases needed in each class: fewer show too little of how cases differ.
FEWEST_CASES = 4
#: Images needed beyond the number of channels.
SPARE_IMAGES = 4
#: The evidence that is enough for heavy tails, which are hard to see in a small sample.
HEAVY_TAILS = 1.65
#: The variance in a typical direction counts as this many cases beside that along the template.
PRIOR_CASES = 6
#: The shape of the scores is read at a d' in this range, where it is well defined.
SHAPE_RANGE = (0.7, 3.5)


@dataclass(frozen=True, eq=False)
class Separation:
    """The squared distance between the classes of one sub-ensemble, in a sample."""

    #: The sample's D^2.
    observed: float
    law: Law
    #: Each image's influence on the distance, up to a common factor.
    influence: Floats
    #: The number of absent and of present images.
    images: tuple[int, int]
    #: What the law allows for; nothing if it is the exact one.
    allowances: tuple[str, ...] = ()
    #: The degrees of freedom with which the law's spread is known.
    dof: float = np.inf
    #: The d' that is equivalent to the AUC, over the distance between the classes.
    shape: float = 1.0

    @property
    def tied(self) -> bool:
        """Whether a case's absent and present images may be alike."""
        return departures.TWINS in self.allowances or departures.SEVERAL_IMAGES in self.allowances

    @property
    def overfit(self) -> float:
        """The share of the sample's D^2 that comes from fitting the template to its noise."""
        genuine = self.observed * self.law.shrinkage - self.law.floor
        return max(1 - genuine / self.observed, 0.0) if genuine > 0 else 1.0


@dataclass(frozen=True, eq=False)
class _Sample:
    """Images seen by the Hotelling template of the mean of the two classes' covariances."""

    #: The squared distance between the class means.
    observed: float
    #: Each image's score minus the mean of its class, in units of their SD.
    scores: Floats
    truth: Ints
    #: Images that may be alike have the same number.
    group: Ints
    contrasts: Contrasts

    @property
    def images(self) -> tuple[int, int]:
        """The number of absent and of present images."""
        absent, present = np.bincount(self.truth).tolist()
        return absent, present

    def influence(self, distance: float) -> Floats:
        """Return each image's influence on gap / SD, when that ratio is `distance`."""
        on_gap, on_log_sd = moment_influences(self.scores, self.truth)
        return on_gap - distance * on_log_sd


def separation(features: Floats, truth: Ints, case: Ints, where: str) -> Separation:
    """Measure one sub-ensemble, by the exact law unless the data speak against it.

    Parameters
    ----------
    features : ndarray of shape (images, channels)
    truth, case : ndarray of int, shape (images,)
        Cases are numbered from 0 without gaps.
    where : str
        What to call the images in an error.

    Returns
    -------
    Separation
    """
    cases = [len(np.unique(case[truth == t])) for t in (0, 1)]
    white = whiten(features, truth)
    _require_enough(white, cases, where)
    gap = (white.means[1] - white.means[0]) @ white.matrix
    scores = white.residuals @ _direction(gap)

    found = departures.dependence(white.residuals, scores, truth, case)
    group = case if found else np.arange(len(truth))
    sample = _sample(white.residuals, gap, truth, group)
    if not found and departures.unequal_covariances(white.residuals, scores, truth):
        found.append(departures.UNEQUAL_COVARIANCES)
    heavy_tails = sample.contrasts.tail_evidence() > HEAVY_TAILS
    if heavy_tails or departures.shape_evidence(sample.scores, truth) > departures.CLEAR:
        found.append(departures.NON_NORMAL)

    if not found:
        law = Law.exact(*sample.images, white.rank)
        return Separation(gap @ gap, law, sample.influence(np.sqrt(sample.observed)), sample.images)
    if sample.contrasts.effective_dof < white.rank + 0.5:
        raise NotApplicableError(
            f"the images of a case are so alike in {where} that its {case.max() + 1} cases cannot "
            f"give a fully trained value for {white.rank} channels; add cases or use fewer channels"
        )
    return _approximate(sample, tuple(found), min(cases))


def _require_enough(white: Whitening, cases: list[int], where: str) -> None:
    images = len(white.residuals)
    channels = white.means.shape[1] if white.rank == images - 2 else white.rank
    if min(cases) < FEWEST_CASES:
        raise NotApplicableError(
            f"{where} has {cases[0]} case(s) with absent images and {cases[1]} with present ones, "
            f"and a fully trained value needs {FEWEST_CASES} of each; add cases"
        )
    if images < white.rank + SPARE_IMAGES:
        raise NotApplicableError(
            f"{where} has {images} images, and a fully trained value for {channels} "
            f"channels needs {channels + SPARE_IMAGES}; add cases or use fewer channels"
        )
    try:
        white.require_training_rows(images, where)
    except ValueError as error:
        raise NotApplicableError(str(error)) from None
    if white.rank == 0:
        raise NotApplicableError(f"no feature varies in {where}, so there is nothing to train on")


def _direction(gap: Floats) -> Floats:
    length = np.linalg.norm(gap)
    return gap / length if length > 0 else np.eye(len(gap))[0]


def _sample(residuals: Floats, gap: Floats, truth: Ints, group: Ints) -> _Sample:
    """Whiten again, so that each class has half the weight whatever its size."""
    weights = 1 / (2 * np.bincount(truth)[truth])
    root = np.linalg.cholesky(residuals.T @ (residuals * weights[:, None]))
    residuals, gap = np.linalg.solve(root, residuals.T).T, np.linalg.solve(root, gap)
    contrasts = split_residuals(residuals, truth, group)
    return _Sample(float(gap @ gap), residuals @ _direction(gap), truth, group, contrasts)


def _approximate(sample: _Sample, allowances: tuple[str, ...], cases: int) -> Separation:
    """Take the law that holds in a typical direction, and correct it by what the scores show."""
    law = sample.contrasts.law()
    if departures.NON_NORMAL in allowances:
        distance = np.clip(np.sqrt(max(law.unbiased(sample.observed), 0)), *SHAPE_RANGE)
        equivalent, influence = equivalent_d_prime(sample.scores, sample.truth, distance)
        shape = max(equivalent / distance, 0.1)
        influence = influence / shape
    else:
        distance, shape = np.sqrt(sample.observed), 1.0
        influence = sample.influence(distance)

    # The scores' own variance of the distance is noisy, so it is drawn towards the typical one.
    of_variance = 2 / sample.contrasts.effective_dof
    typical = sample.contrasts.gap_variance + distance**2 * of_variance / 4
    own = (np.bincount(sample.group, influence) ** 2).sum()
    evidence = cases - 1 + PRIOR_CASES
    ratio = ((cases - 1) * own / max(typical, 1e-300) + PRIOR_CASES) / evidence

    # Both the gap's variance and that of the scores' variance, 2 / dof, grow by this ratio.
    inverse_dof = max(1 / law.dof + (ratio - 1) * of_variance / 2, ratio / law.dof / 2)
    law = replace(law, along=law.along * ratio, dof=1 / inverse_dof, full_dof=law.full_dof / ratio)
    return Separation(sample.observed, law, influence, sample.images, allowances, evidence, shape)
