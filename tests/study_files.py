"""Small studies on disk, and plain calculations to hold `evaluate` against."""

import numpy as np
import pandas as pd
from scipy import special

import mtobs_helpers as mt


def stacks(folder, absent, present, **columns):
    """Save two stacks or sets of volumes, and return their table."""
    name = columns.get("condition", "") + str(columns.get("subensemble", ""))
    rows = []
    for truth, images in enumerate((absent, present)):
        np.save(path := folder / f"{name}-{truth}.npy", images)
        how = ("stack", "zyx") if images.ndim == 3 else ("volumes", "nzyx")
        rows.append({"truth": truth, "image": str(path), "layout": how[0], "axes": how[1]})
    return pd.DataFrame(rows).assign(**columns)


def feature_table(ensemble, **columns):
    table = pd.DataFrame(ensemble.features).add_prefix("ch")
    labels = {"truth": ensemble.truth, "subensemble": ensemble.subensemble, "case": ensemble.case}
    return table.assign(**(labels | columns))


def normal_table(d_prime, pairs, seed, channels=2, **columns):
    """Features of independent normal images. Cases are named after the seed."""
    truth = np.repeat([0, 1], pairs)
    features = np.random.default_rng(seed).normal(size=(2 * pairs, channels))
    features[:, 0] += d_prime * truth
    cases = [f"{seed}-{k}" for k in range(2 * pairs)]
    return feature_table(mt.Ensemble(features, truth, case=cases), **columns)


def disc(side, row, column, size):
    """A disc with partial volumes, counted on a grid eight times as fine."""
    y, x = (np.indices((8 * side, 8 * side)) + 0.5) / 8 - 0.5
    return (np.hypot(y - row, x - column) <= size / 2).reshape(side, 8, side, 8).mean(axis=(1, 3))


def pair_count(absent, present):
    gaps = np.subtract.outer(present, absent)
    return np.mean(gaps > 0) + np.mean(gaps == 0) / 2


def auc_of(d_prime):
    return special.ndtr(d_prime / np.sqrt(2))


def pooled(study, condition=None):
    return study.sweep.results[study.ranking()[0] if condition is None else condition].pooled.value
