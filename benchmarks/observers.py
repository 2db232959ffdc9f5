"""Held-out scores beside refitting scikit-learn, their growth with size, and the intervals."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import mtobs_helpers as mt
from mtobs_helpers import scorecard, spect

from .measure import megabytes, seconds


def refit(ensemble: mt.Ensemble) -> None:
    """Score every image with a discriminant fitted to the rest of its sub-ensemble."""
    for part in ensemble.split().values():
        for row in range(len(part)):
            others = np.arange(len(part)) != row
            model = LinearDiscriminantAnalysis().fit(part.features[others], part.truth[others])
            model.decision_function(part.features[[row]])


def main() -> None:
    mixture = mt.ring_mixture([1.5] * 6, channels=6)
    ensemble = mixture.sample(1080)
    by_image = ensemble.with_cases(np.arange(len(ensemble)))
    ours, theirs = (
        seconds(partial(mt.held_out_scores, by_image), 30),
        seconds(partial(refit, by_image), 1),
    )
    print(f"image out: {1e3 * ours:.1f} ms; refit {theirs:.1f} s, {theirs / ours:.0f} times")
    for pairs in (1080, 10_800):
        call = partial(mt.held_out_scores, mixture.sample(pairs))
        print(
            f"case out, {12 * pairs} rows: {1e3 * seconds(call):.1f} ms, {megabytes(call):.1f} MB"
        )
    print(f"compare_strategies: {seconds(partial(mt.compare_strategies, ensemble), 3):.2f} s")
    study = spect.load_study()
    sweeps = seconds(
        lambda: [scorecard.sweep_study(study, name, 200, 0) for name in spect.ISOTOPES], 1
    )
    print(f"all 133 settings with intervals: {sweeps:.0f} s")


if __name__ == "__main__":
    main()
