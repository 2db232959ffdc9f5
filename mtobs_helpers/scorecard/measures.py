"""The quantities behind the tables and figures of Li et al. (2017), measured on a study."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from ..ensemble import Ensemble
from ..metrics.estimate import Difference, Estimate, symmetric_estimate
from ..spect import Study
from ..stats.comparison import StrategyComparison
from ..stats.covariances import correlation_matrix_distance, determinant_ratio
from ..stats.grouped_jackknife import jackknife
from ..stats.strategies import STRATEGIES
from ..stats.sweep import Sweep, sweep
from ..validation import Floats, Mask


def sweep_study(study: Study, isotope: str, resamples: int, seed: int) -> Sweep:
    """Compare the strategies at every setting of one isotope.

    Parameters
    ----------
    study : spect.Study
        The simulation.
    isotope : {"Tc", "Tl"}
        The energy window.
    resamples : int
        The number of bootstrap resamples.
    seed : int
        Seeds them. With one seed, both isotopes get the same resamples.

    Returns
    -------
    Sweep
        The results, by (iteration, cutoff).
    """
    names = ("iteration", "cutoff")
    return sweep(study.ensembles(isotope), names=names, resamples=resamples, rng=seed)


def jackknife_of(ensemble: Ensemble, statistic: Callable[[Ensemble], float]) -> Estimate:
    """Estimate a statistic that is never negative, with the jackknife's interval over the cases."""

    def of_cases(kept: Mask) -> float:
        return statistic(ensemble.select(kept[ensemble.case_index]))

    estimate = jackknife(of_cases, len(ensemble.case_labels))
    return replace(estimate, low=max(estimate.low, 0.0))


def covariance_measures(study: Study, isotope: str) -> Callable[[Mask], dict[str, Floats]]:
    """Prepare to compare the two classes' covariances at every setting and defect type.

    Parameters
    ----------
    study : spect.Study
        The simulation.
    isotope : {"Tc", "Tl"}
        The energy window.

    Returns
    -------
    callable
        Takes a boolean array of shape (cases,), True for the cases to use. It returns a dict whose
        "cmd" and "determinant_ratio" are arrays of shape (settings, defects).
    """
    features = np.array([study.features(isotope, *setting) for setting in study.settings(isotope)])
    features = features.reshape(len(features), study.cases, *features.shape[3:])
    # From (setting, case, defect, class, channel) to (class, setting, defect, channel, case).
    features = features.transpose(3, 0, 2, 4, 1).copy()

    def measures(cases: Mask) -> dict[str, Floats]:
        kept = features[..., cases]
        kept = kept - kept.mean(axis=-1, keepdims=True)
        k0, k1 = kept @ kept.swapaxes(-1, -2)  # neither measure depends on their common scale
        return {
            "cmd": correlation_matrix_distance(k0, k1),
            "determinant_ratio": determinant_ratio(k0, k1),
        }

    return measures


def valley_depth(values: Floats) -> float:
    """Measure how clearly a sample has more than one hump.

    The depth is the deepest fall of a kernel density estimate below the lower of the highest
    points on its two sides. The outer 5% on each side are ignored.

    Parameters
    ----------
    values : ndarray of shape (n,)
        The sample.

    Returns
    -------
    float
        0 for one hump, and up to 1 for two humps with nothing between.
    """
    low, high = np.quantile(values, [0.05, 0.95])
    density = stats.gaussian_kde(values)(np.linspace(low, high, 60))
    highest_to_the_left = np.maximum.accumulate(density)
    highest_to_the_right = np.maximum.accumulate(density[::-1])[::-1]
    rim = np.minimum(highest_to_the_left, highest_to_the_right)
    return float((1 - density / rim).max())


def valley(ensemble: Ensemble) -> Estimate:
    """Measure the valley in channel 1 of all the images together.

    Parameters
    ----------
    ensemble : Ensemble
        The images.

    Returns
    -------
    Estimate
        Their `valley_depth`, with the jackknife's interval over the cases.
    """
    return jackknife_of(ensemble, lambda sample: valley_depth(sample.features[:, 0]))


def crossing_points(scores: Floats, ensemble: Ensemble) -> pd.DataFrame:
    """Find where normal curves fitted to each sub-ensemble's two classes cross.

    Parameters
    ----------
    scores : ndarray of shape (images,)
        A score for each row of `ensemble`.
    ensemble : Ensemble
        The images. Within a sub-ensemble, the classes must be of one size.

    Returns
    -------
    pandas.DataFrame
        A row for each sub-ensemble: the `crossing`, sought between the two means, and the classes'
        mean `sd`.
    """
    rows = {}
    for j, label in enumerate(ensemble.subensemble_labels):
        classes = [scores[ensemble.cell == 2 * j + t] for t in (0, 1)]
        means, sds = np.mean(classes, axis=1), np.std(classes, axis=1)
        rows[label] = {"crossing": _crossing(means, sds), "sd": sds.mean()}
    return pd.DataFrame.from_dict(rows, orient="index")


def _crossing(means: Floats, sds: Floats) -> float:
    """Return the score between two means at which their normal densities are most nearly equal."""

    def log_density_gap(score: float) -> float:
        absent, present = ((score - means) / sds) ** 2 / 2 + np.log(sds)
        return abs(absent - present)

    return optimize.minimize_scalar(log_density_gap, bounds=np.sort(means)).x


def gap_errors(result: Sweep, strategy: str) -> Floats:
    """Return simulated errors of pooled minus another strategy, averaged over the settings."""
    gaps = [_errors(each, "pooled") - _errors(each, strategy) for each in result.results.values()]
    return np.mean(gaps, axis=0)


def _errors(result: StrategyComparison, strategy: str) -> Floats:
    """A strategy's simulated error in each resample. Those of a mirrored pair are opposite."""
    return np.outer(result.spreads[strategy].own_draw.total, [1, -1]).ravel()


def gap_summary(result: Sweep, strategy: str) -> tuple[Estimate, Floats]:
    """Summarise the pooled AUC minus another strategy's.

    Parameters
    ----------
    result : Sweep
        As from `sweep_study`.
    strategy : {"single", "averaged"}
        The strategy to subtract.

    Returns
    -------
    mean : Estimate
        The mean gap over the settings.
    gaps : ndarray of shape (settings,)
        The gap at each.
    """
    gaps = np.array([r.pooled.value - r[strategy].value for r in result.results.values()])
    return symmetric_estimate(gaps.mean(), gap_errors(result, strategy).std()), gaps


def optimum_gap(result: Sweep, a: str, b: str) -> Difference:
    """Return strategy `a` at its best setting minus strategy `b` at its own.

    Parameters
    ----------
    result : Sweep
        As from `sweep_study`.
    a, b : {"single", "averaged", "pooled"}
        The two strategies.

    Returns
    -------
    Difference
        The paired difference in AUC. It takes the two settings as given.
    """
    first, second = (result.results[result.optimum(strategy)] for strategy in (a, b))
    return first.minus(second, a, b)


def cost_of_choice(result: Sweep, chooser: str, yardstick: str = "pooled") -> Difference:
    """Return the AUC that one strategy gives up at the setting which another strategy chooses.

    Parameters
    ----------
    result : Sweep
        As from `sweep_study`.
    chooser : {"single", "averaged", "pooled"}
        The strategy whose best setting is taken.
    yardstick : {"single", "averaged", "pooled"}, default "pooled"
        The strategy that measures it.

    Returns
    -------
    Difference
        The yardstick's AUC at its own best setting, minus that at the chooser's. It is never
        negative, since the same cases chose the settings. `held_out_cost` has no such bias.
    """
    return result.difference(yardstick, result.optimum(yardstick), result.optimum(chooser))


def defect_gains(result: Sweep, strategy: str) -> dict[int, Difference]:
    """Return what each defect type gains at a strategy's best setting, over the single template's.

    Parameters
    ----------
    result : Sweep
        As from `sweep_study`.
    strategy : {"averaged", "pooled"}
        The strategy whose best setting is taken.

    Returns
    -------
    dict of int to Difference
        The change in each type's AUC, with its own template at both settings.
    """
    chosen, single = result.optimum(strategy), result.optimum("single")
    return {
        defect: result.difference("pooled", chosen, single, subensemble=defect)
        for defect in result.results[chosen].subensembles
    }


def one_parameter_agreement(
    result: Sweep, varied: str, strategies: Sequence[str] = STRATEGIES
) -> Estimate:
    """Return the mean rank correlation of the strategies when only one parameter is varied.

    Parameters
    ----------
    result : Sweep
        A sweep over two parameters.
    varied : str
        The name of one of them.
    strategies : sequence of str, optional
        Two or three strategies to compare. By default all three.

    Returns
    -------
    Estimate
        Spearman's correlation, averaged over the pairs of strategies and the values of the other
        parameter. A strategy that gives every value the same AUC ranks nothing, and counts as 0.
    """
    results = list(result.results.values())
    values = np.array([[each[strategy].value for each in results] for strategy in strategies])
    errors = np.array([[_errors(each, strategy) for each in results] for strategy in strategies])
    other = 1 - result.names.index(varied)
    fixed = np.array([setting[other] for setting in result.results])
    pairs = np.triu_indices(len(strategies), 1)

    def agreement(aucs: Floats) -> float:
        correlations = []
        for level in np.unique(fixed):
            ranks = stats.rankdata(aucs[:, fixed == level], axis=1)
            ranks = ranks - ranks.mean(axis=1, keepdims=True)
            lengths = np.linalg.norm(ranks, axis=1, keepdims=True)
            unit = ranks / np.where(lengths > 0, lengths, 1)
            correlations.append((unit @ unit.T)[pairs])
        return float(np.mean(correlations))

    resampled = [agreement(values + error) for error in np.moveaxis(errors, -1, 0)]
    estimate = symmetric_estimate(agreement(values), float(np.std(resampled)))
    return replace(estimate, low=max(estimate.low, -1.0), high=min(estimate.high, 1.0))
