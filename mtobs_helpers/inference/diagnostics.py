"""Is each sub-ensemble normal, with the same covariance in both classes?"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from ..ensemble import Ensemble
from ..observers.whitening import whiten
from ..roc.estimate import auc_from_detectability
from ..validation import Floats, Seed, finite_array, whole_number

#: An AUC difference that matters, as in Li et al. (2017).
IMPORTANT_AUC = 0.01


def correlation_matrix_distance(k0: ArrayLike, k1: ArrayLike) -> Floats:
    """Return the CMD: 0 for proportional covariances, at most 1. It depends on the units."""
    a, b = finite_array(k0, "k0"), finite_array(k1, "k1")
    a, b = (k / np.linalg.norm(k, axis=(-2, -1), keepdims=True) for k in (a, b))
    return np.maximum(1 - (a * b).sum(axis=(-2, -1)), 0)


def determinant_ratio(k0: ArrayLike, k1: ArrayLike) -> Floats:
    """Return det((K0 + K1) / 2) / sqrt(det K0 det K1), which is 1 for equal covariances."""
    a, b = finite_array(k0, "k0"), finite_array(k1, "k1")
    mean, log_a, log_b = (np.linalg.slogdet(k).logabsdet for k in ((a + b) / 2, a, b))
    if np.isinf(mean).any():
        raise ValueError("the covariances are singular; drop constant and duplicated channels")
    return np.exp(np.clip(mean - (log_a + log_b) / 2, 0, 700))


def predicted_auc_loss(d_prime: ArrayLike, ratio: ArrayLike) -> Floats:
    """Approximate the AUC that a linear observer loses to the ideal one at a determinant ratio.

    In the Bhattacharyya distance, unequal covariances add 4 log(ratio) to the square of d'.
    """
    ideal = np.sqrt(np.square(d_prime) + 4 * np.log(np.maximum(ratio, 1)))
    return auc_from_detectability(ideal) - auc_from_detectability(d_prime)


def mardia_test(features: ArrayLike) -> float:
    """Return the p-value of Mardia's skewness and kurtosis tests, combined by Bonferroni's rule."""
    features = finite_array(features, "features", 2)
    n = len(features)
    z = whiten(features, np.zeros(n, np.int64)).residuals * np.sqrt(n / (n - 1))
    p = z.shape[1]
    if p == 0 or n < p + 3:
        raise ValueError(f"a test of normality in {p} varying channels needs {p + 3} rows, not {n}")
    skewness = sum((((z * column[:, None]).T @ z / n) ** 2).sum() for column in z.T)
    small_sample = (p + 1) * (n + 1) * (n + 3) / ((n + 1) * (p + 1) - 6)
    p_skewness = stats.chi2.sf(small_sample * skewness / 6, p * (p + 1) * (p + 2) / 6)
    excess = ((z**2).sum(axis=1) ** 2).mean() - p * (p + 2) * (n - 1) / (n + 1)
    variance = 8 * p * (p + 2) * (n - 3) * (n - p - 1) * (n - p + 1)
    variance /= (n + 1) ** 2 * (n + 3) * (n + 5)
    return float(min(1, 2 * min(p_skewness, 2 * stats.norm.sf(abs(excess) / np.sqrt(variance)))))


def class_covariances(ensemble: Ensemble) -> Floats:
    """Return the absent and the present covariance, shape (2, channels, channels)."""
    return _covariances(ensemble.features, ensemble.truth)


def _covariances(features: Floats, truth: NDArray[Any]) -> Floats:
    return np.array([np.atleast_2d(np.cov(features[truth == t], rowvar=False)) for t in (0, 1)])


def _reshuffled_classes(part: Ensemble, generator: np.random.Generator) -> NDArray[Any]:
    """Exchange the classes in a way that changes nothing if their covariances are equal."""
    share = np.bincount(part.case_index, part.truth) / np.bincount(part.case_index)
    pure = share % 1 == 0  # these cases trade classes; in the others the twins change places
    flipped = generator.integers(2, size=len(share))
    flipped[pure] = generator.permutation(share[pure]) != share[pure]
    return part.truth ^ flipped[part.case_index]


def _diagnose_part(
    part: Ensemble, label: Any, permutations: int, generator: np.random.Generator
) -> dict[str, Any]:
    white, (absent, present) = whiten(part.features, part.truth), part.counts[0].tolist()
    if min(absent, present) < white.rank + 3:
        channels = part.features.shape[1]
        raise ValueError(
            f"sub-ensemble '{label}' has {absent} absent and {present} present images, and "
            f"diagnosing {channels} channels needs {channels + 3} of each; add cases or use "
            "fewer channels"
        )
    white.require_training_rows(len(part), f"sub-ensemble '{label}'")
    if white.rank == 0:
        raise ValueError(f"in sub-ensemble '{label}' no feature varies")
    restore = np.linalg.lstsq(white.residuals, part.features - white.means[part.truth])[0]
    shuffles = [_reshuffled_classes(part, generator) for _ in range(permutations)]
    k = np.array([_covariances(white.residuals, truth) for truth in (part.truth, *shuffles)])
    ratio = determinant_ratio(k[:, 0], k[:, 1])
    cmd = correlation_matrix_distance(*np.swapaxes(restore.T @ k @ restore, 0, 1))

    classes = [part.features[part.truth == t] for t in (0, 1)]
    varying = [c[:, np.ptp(c, axis=0) > 0] for c in classes]
    standard = [(c - c.mean(axis=0)) / c.std(axis=0) for c in varying if c.size]
    gap = (white.means[1] - white.means[0]) @ white.matrix
    d_prime = np.sqrt(max(gap @ gap - white.rank * (1 / absent + 1 / present), 0))
    row = {"absent": absent, "present": present, "cmd": cmd[0], "determinant_ratio": ratio[0]}
    row |= {
        "skewness": max(np.concatenate([(z**3).mean(axis=0) for z in standard]), key=abs),
        "kurtosis": max(np.concatenate([(z**4).mean(axis=0) - 3 for z in standard]), key=abs),
        "normality_p": min(1, 2 * min(mardia_test(c) if c.size else 0 for c in varying)),
    }
    if permutations:
        row |= {
            "cmd_reference": np.quantile(cmd[1:], 0.95),
            "determinant_ratio_reference": np.quantile(ratio[1:], 0.95),
            "equal_covariance_p": np.mean(ratio >= ratio[0]),
            "auc_loss": predicted_auc_loss(d_prime, ratio[0] / np.median(ratio[1:])),
        }
    return row


def diagnose(ensemble: Ensemble, *, permutations: int = 199, rng: Seed = 0) -> pd.DataFrame:
    """Return a row of diagnostics for each sub-ensemble.

    absent, present
        Image counts.
    cmd, determinant_ratio
        How far apart the two classes' covariances are.
    skewness, kurtosis
        The value furthest from 0 over channels and classes. Kurtosis is excess kurtosis.
    normality_p
        Mardia's test of multivariate normality, in both classes. It takes a class's images to be
        independent, and is too quick to reject if a case has several.
    cmd_reference, determinant_ratio_reference
        What 95% of samples of this size stay below when the covariances are equal, found by
        exchanging the classes at random, a whole case at a time.
    equal_covariance_p
        The share of those exchanges that reach the determinant ratio.
    auc_loss
        A rough upper estimate of the AUC that the LD loses to unequal covariances.

    With `permutations=0` the last four columns are left out.
    """
    generator, permutations = (
        np.random.default_rng(rng),
        whole_number(permutations, "permutations", 0),
    )
    rows = {
        label: _diagnose_part(part, label, permutations, generator)
        for label, part in ensemble.split().items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("subensemble")


def verdicts(diagnostics: pd.DataFrame) -> pd.Series:
    """Put each row of `diagnose` into words."""
    if "auc_loss" not in diagnostics:
        raise ValueError("a verdict needs the reference; call diagnose with permutations")

    def verdict(row: pd.Series) -> str:
        if row["equal_covariance_p"] > 0.05:
            covariances = "No sign of unequal covariances."
        elif row["auc_loss"] < IMPORTANT_AUC:
            covariances = f"The covariances differ, but cost less than {IMPORTANT_AUC} in AUC."
        else:
            covariances = (
                f"The covariances differ: the ideal observer may gain up to "
                f"{row['auc_loss']:.2f} in AUC."
            )
        if row["normality_p"] > 0.01:
            return f"{covariances} No sign of non-normality."
        if abs(row["skewness"]) < 1 and abs(row["kurtosis"]) < 1:
            return f"{covariances} Not normal, though no single channel is far from it."
        return f"{covariances} Clearly not normal: look for outliers or hidden sub-ensembles."

    return diagnostics.apply(verdict, axis=1).rename("verdict")
