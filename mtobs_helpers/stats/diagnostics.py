"""Is each sub-ensemble normal, with the same covariance in both classes?"""

import numpy as np
import pandas as pd

from ..ensemble import Ensemble
from ..observers.whitening import Whitening, whiten
from ..progress import tracked
from ..validation import Floats, Mask, Seed, require_type, whole_number
from .covariances import correlation_matrix_distance, determinant_ratio, predicted_auc_loss
from .normality import mardia_test

#: An AUC difference that matters, as in Li et al. (2017).
IMPORTANT_AUC = 0.01


def _covariances(residuals: Floats, chosen: Mask) -> Floats:
    """Return the sample covariance of the images that each row of `chosen` picks."""
    weights, counts = chosen.astype(float), chosen.sum(axis=1)[:, None, None]
    sums = (weights @ residuals)[:, None]
    products = np.stack([weights @ (residuals * each[:, None]) for each in residuals.T], axis=1)
    return (products - sums.mT * sums / counts) / (counts - 1)


def _reshuffled_classes(part: Ensemble, times: int, generator: np.random.Generator) -> Mask:
    """Exchange the classes in ways that change nothing if their covariances are equal.

    Return which images count as present, shape (times, images).
    """
    share_present = np.bincount(part.case_index, part.truth) / np.bincount(part.case_index)
    one_class = np.flatnonzero((share_present == 0) | (share_present == 1))
    classes = share_present[one_class]
    flipped = np.empty((times, len(share_present)), bool)
    for cases in flipped:
        # In a case with both classes the twins may change places. The other cases trade classes.
        cases[:] = generator.integers(2, size=len(cases))
        cases[one_class] = generator.permutation(classes) != classes
    return flipped[:, part.case_index] != part.truth


def _require_enough_images(part: Ensemble, white: Whitening, label: object) -> None:
    """Refuse a sub-ensemble with too few images to estimate its covariances."""
    absent, present = part.counts[0].tolist()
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


def _normality(part: Ensemble) -> dict[str, float]:
    """Return the worst skewness, kurtosis and p-value over the two classes."""
    skewness: list[float] = []
    kurtosis: list[float] = []
    p_values = []
    for truth in (0, 1):
        features = part.features[part.truth == truth]
        varying = features[:, np.ptp(features, axis=0) > 0]
        if varying.size == 0:
            p_values.append(0.0)
            continue
        z = (varying - varying.mean(axis=0)) / varying.std(axis=0)
        skewness.extend((z**3).mean(axis=0))
        kurtosis.extend((z**4).mean(axis=0) - 3)
        p_values.append(mardia_test(varying))
    return {
        "skewness": max(skewness, key=abs),
        "kurtosis": max(kurtosis, key=abs),
        "normality_p": min(1, 2 * min(p_values)),
    }


def _covariance_distances(part: Ensemble, white: Whitening, present: Mask) -> tuple[Floats, Floats]:
    """Return the CMD and the determinant ratio for each assignment of the images to classes."""
    whitened = np.array([_covariances(white.residuals, chosen) for chosen in (~present, present)])
    ratio = determinant_ratio(*whitened)
    # The CMD depends on the units, so it needs the original coordinates back.
    restore = np.linalg.lstsq(white.residuals, part.features - white.means[part.truth])[0]
    original = restore.T @ whitened @ restore
    return correlation_matrix_distance(*original), ratio


def _diagnose_part(
    part: Ensemble, label: object, permutations: int, generator: np.random.Generator
) -> dict[str, object]:
    """Return one sub-ensemble's row of `diagnose`."""
    white = whiten(part.features, part.truth)
    _require_enough_images(part, white, label)
    shuffles = _reshuffled_classes(part, permutations, generator)
    cmd, ratio = _covariance_distances(part, white, np.vstack([part.truth == 1, shuffles]))
    absent, present = part.counts[0].tolist()
    row: dict[str, object] = {
        "absent": absent,
        "present": present,
        "cmd": cmd[0],
        "determinant_ratio": ratio[0],
        **_normality(part),
    }
    if permutations:
        gap = (white.means[1] - white.means[0]) @ white.matrix
        noise_in_gap = white.rank * (1 / absent + 1 / present)
        d_prime = np.sqrt(max(gap @ gap - noise_in_gap, 0))
        row["cmd_reference"] = np.quantile(cmd[1:], 0.95)
        row["determinant_ratio_reference"] = np.quantile(ratio[1:], 0.95)
        # An exchange that gives the same two classes again is a tie, however it is rounded.
        row["equal_covariance_p"] = np.mean(ratio >= ratio[0] * (1 - 1e-9))
        row["auc_loss"] = predicted_auc_loss(d_prime, ratio[0] / np.median(ratio[1:]))
    return row


def diagnose(ensemble: Ensemble, *, permutations: int = 199, rng: Seed = 0) -> pd.DataFrame:
    """Measure how far each sub-ensemble is from normal classes of equal covariance.

    Parameters
    ----------
    ensemble : Ensemble
        In each sub-ensemble, each class needs three more images than there are independent
        channels.
    permutations : int, default 199
        How often the classes are exchanged at random. With 0 the last four columns are left out.
    rng : int or numpy.random.Generator, default 0
        The source of those exchanges.

    Returns
    -------
    pandas.DataFrame
        A row for each sub-ensemble, indexed by its label, with these columns:

        absent, present
            Image counts.
        cmd, determinant_ratio
            How far apart the two classes' covariances are.
        skewness, kurtosis
            The value furthest from 0 over channels and classes. Kurtosis is excess kurtosis.
        normality_p
            Mardia's test of multivariate normality, in both classes. It takes a class's images to
            be independent, and is too quick to reject if a case has several.
        cmd_reference, determinant_ratio_reference
            What 95% of samples of this size stay below when the covariances are equal, found by
            exchanging the classes at random, a whole case at a time.
        equal_covariance_p
            The share of those exchanges, and of the sample itself, that reach the sample's
            determinant ratio.
        auc_loss
            A rough upper estimate of the AUC that the LD loses to unequal covariances.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929, section II.

    Mardia (1970), Measures of multivariate skewness and kurtosis with applications,
    Biometrika 57, 519-530.

    Examples
    --------
    Here the signal triples the noise, and the diagnosis finds it.

    >>> import numpy as np
    >>> import mtobs_helpers as mt
    >>> truth = np.repeat([0, 1], 100)
    >>> features = np.random.default_rng(0).normal(size=(200, 2))
    >>> features[truth == 1] *= 3
    >>> diagnostics = mt.diagnose(mt.Ensemble(features, truth))
    >>> print(mt.verdicts(diagnostics)["all"])
    The covariances differ: the ideal observer may gain up to ...
    """
    require_type(ensemble, Ensemble, "ensemble")
    permutations = whole_number(permutations, "permutations", least=0)
    generator = np.random.default_rng(rng)
    rows = {
        label: _diagnose_part(part, label, permutations, generator)
        for label, part in tracked(ensemble.split().items(), "Diagnosing", "sub-ensemble")
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("subensemble")


def verdicts(diagnostics: pd.DataFrame) -> pd.Series:
    """Put each row of `diagnose` into words.

    Parameters
    ----------
    diagnostics : pandas.DataFrame
        The result of `diagnose`, with permutations.

    Returns
    -------
    pandas.Series of str
        For each sub-ensemble, a sentence on the covariances and one on normality.
    """
    require_type(diagnostics, pd.DataFrame, "diagnostics")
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
