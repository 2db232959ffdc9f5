"""The quantities behind the tables and figures of Li et al. (2017), measured on a study."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from ..ensemble import Ensemble
from ..inference.diagnostics import correlation_matrix_distance, determinant_ratio
from ..inference.resampling import Replicates
from ..inference.strategies import STRATEGIES
from ..inference.sweep import Sweep, sweep
from ..roc.estimate import Z_95, Difference, Estimate
from ..spect import Study
from ..validation import Floats, Seed


def sweep_study(study: Study, isotope: str, resamples: int, seed: int) -> Sweep:
    """Sweep one isotope's settings. With one `seed`, both isotopes get the same resamples."""
    names = ("iteration", "cutoff")
    return sweep(study.ensembles(isotope), names=names, resamples=resamples, rng=seed)


def jackknife(statistic: Callable[[Any], Any], cases: int, *, rng: Seed = 0) -> Estimate:
    """Estimate a statistic of a mask over the cases, by leaving out each of ten random groups."""
    groups = min(cases, 10)
    group = np.random.default_rng(rng).permutation(cases) % groups
    value = float(statistic(np.ones(cases, bool)))
    se = float(np.sqrt((groups - 1) * np.var([statistic(group != k) for k in range(groups)])))
    margin = float(stats.t.ppf(0.975, groups - 1)) * se
    return Estimate(value, se, value - margin, value + margin)


def covariance_measures(study: Study, isotope: str) -> Callable[[Any], dict[str, Floats]]:
    """Return a function from a mask of cases to the CMD and ratio, each (settings, defects)."""
    features = np.array([study.features(isotope, *setting) for setting in study.settings(isotope)])
    features = features.reshape(len(features), study.cases, *features.shape[3:])
    features = np.moveaxis(
        features, (3, 1), (0, -1)
    ).copy()  # class, setting, defect, channel, case

    def measures(cases: Any) -> dict[str, Floats]:
        kept = features[..., cases]
        kept = kept - kept.mean(axis=-1, keepdims=True)
        k0, k1 = kept @ kept.swapaxes(-1, -2)
        return {
            "cmd": correlation_matrix_distance(k0, k1),
            "determinant_ratio": determinant_ratio(k0, k1),
        }

    return measures


def valley_depth(values: Floats) -> float:
    """Return 0 for a density with one hump, and up to 1 for two humps with nothing between.

    It is the deepest fall of a kernel density estimate below the lower of the highest points on
    its two sides. The outer 5% on each side are ignored.
    """
    low, high = np.quantile(values, [0.05, 0.95])
    density = stats.gaussian_kde(values)(np.linspace(low, high, 60))
    rim = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    return float((1 - density / rim).max())


def crossing_points(scores: Floats, ensemble: Ensemble) -> pd.DataFrame:
    """Return where normal curves fitted to each sub-ensemble's classes cross, and their SD."""
    rows = {}
    for j, label in enumerate(ensemble.subensemble_labels):
        classes = [scores[ensemble.cell == 2 * j + t] for t in (0, 1)]
        means, sds = np.mean(classes, axis=1), np.std(classes, axis=1)
        search = optimize.minimize_scalar(
            lambda x, means=means, sds=sds: np.ptp(((x - means) / sds) ** 2 / 2 + np.log(sds)),
            bounds=np.sort(means),
        )
        rows[label] = {"crossing": search.x, "sd": sds.mean()}
    return pd.DataFrame.from_dict(rows, orient="index")


def mean_gap(result: Sweep, strategy: str) -> Replicates:
    """Return the resamples of pooled minus another strategy, averaged over the settings."""
    gaps = [r.replicates["pooled"] - r.replicates[strategy] for r in result.results.values()]
    return Replicates(np.mean([gap.values for gap in gaps], axis=0))


def normal_estimate(value: float, se: float) -> Estimate:
    """Give a value the interval of a normal error."""
    return Estimate(float(value), se, value - Z_95 * se, value + Z_95 * se)


def gap_summary(result: Sweep, strategy: str) -> tuple[Estimate, Floats]:
    """Return pooled minus another strategy: its mean over the settings, and each setting's."""
    gaps = np.array([r.pooled.value - r[strategy].value for r in result.results.values()])
    return normal_estimate(gaps.mean(), mean_gap(result, strategy).se), gaps


def optimum_gap(result: Sweep, a: str, b: str) -> Difference:
    """Return strategy `a` at its best setting minus strategy `b` at its own."""
    first, second = (result.results[result.optimum(strategy)] for strategy in (a, b))
    return first.minus(second, a, b)


def one_parameter_agreement(result: Sweep, varied: str) -> Estimate:
    """Return the mean rank correlation of the strategies when only one parameter is varied."""
    results, fixed = list(result.results.values()), 1 - result.names.index(varied)
    values = np.array([[r[s].value for r in results] for s in STRATEGIES])
    errors = np.array([[r.replicates[s].errors for r in results] for s in STRATEGIES])
    lines = np.array([setting[fixed] for setting in result.results])

    def agreement(aucs: Floats) -> float:
        ranks = [stats.rankdata(aucs[:, lines == line], axis=1) for line in np.unique(lines)]
        return float(np.mean([np.corrcoef(r)[np.triu_indices(3, 1)] for r in ranks]))

    resampled = [agreement(values + error) for error in np.moveaxis(errors, -1, 0)]
    estimate = normal_estimate(agreement(values), float(np.std(resampled)))
    return replace(estimate, high=min(estimate.high, 1.0))
