"""Under which conditions does the single template pick a worse setting? A factorial experiment.

The design and the rule in this file were fixed before any of it was run. It crosses four factors
at two levels, of which the first is the clinical population's. Two more conditions change its Tc
towards Tl, in the two ways by which Li et al. explain the difference between the isotopes.

To be affordable, it simulates Tc alone, on voxels twice as wide as the book's, with about half of
the views and fewer cases. Its five channels pass the same frequencies per cm as the book's first
five; the sixth is finer than these voxels. All conditions share their seed, and so their patients.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..ensemble import Ensemble
from ..files import SOURCES
from ..spect import Parameters
from ..spect.parameters import merged
from ..stats.covariances import determinant_ratio
from ..stats.sweep import Sweep, sweep
from ..validation import Floats
from .claims import Verdict
from .cost import cost_given_choices
from .measures import gap_errors, gap_summary
from .rules import important

ANATOMIES, UPTAKES, SEED = 18, 9, 0
ITERATIONS = (1, 2, 5, 10, 30)
#: In cycles per pixel of the book's study.
CUTOFFS = (0.08, 0.12, 0.16, 0.2, 0.24)
SUMMARY_FILE = SOURCES / "data" / "factorial.csv"
_OUTCOMES = {
    Verdict.REPRODUCED: "holds",
    Verdict.NOT_REPRODUCED: "fails",
    Verdict.TOO_CLOSE: "undecided",
}

_CLINICAL = Parameters()
_REDUCED: dict[str, Any] = {
    "camera": {"bin_size": 2 * _CLINICAL.camera.bin_size, "slices": 24, "views": 32},
    "processing": {"crop": 32, "cutoffs": [2 * cutoff for cutoff in CUTOFFS]},
    "Tc": {"iterations": ITERATIONS},
}
_ONE_SHAPE = {"wall_variation": 0, "length_variation": 0, "unevenness": 0, "centring_error": 0}
_ONE_DIRECTION = {"azimuth": (45, 0), "tilt": (22, 0)}
_LIVER = _CLINICAL.Tc.uptake.liver
#: For each factor, the changes to the clinical parameters at each level.
LEVELS: dict[str, dict[str, dict[str, Any]]] = {
    "dose": {
        "full": {},
        "a tenth": {"Tc": {"dose": {"minutes": 2}}, "Tl": {"dose": {"minutes": 2}}},
        "full / 1.97": {"Tc": {"dose": {"activity": 370 / 1.97}}},
    },
    "hearts": {"varied": {}, "alike": {"phantom": _ONE_SHAPE | _ONE_DIRECTION}},
    "liver": {
        "usual": {},
        "doubled": {"Tc": {"uptake": {"liver": 2 * _LIVER}}},
        "usual / 1.29": {"Tc": {"uptake": {"liver": _LIVER / 1.29}}},
    },
    "gap": {"usual": {}, "narrow": {"phantom": {"liver_gap": (0.3, 0.3)}}},
}


@dataclass(frozen=True)
class Condition:
    """One level of each factor in `LEVELS`. The defaults are the clinical population's."""

    dose: str = "full"
    hearts: str = "varied"
    liver: str = "usual"
    gap: str = "usual"

    def parameters(self) -> Parameters:
        """Return the reduced study's parameters under this condition."""
        changes = _REDUCED
        for factor, level in vars(self).items():
            changes = merged(changes, LEVELS[factor][level])
        return _CLINICAL.updated(changes)


CROSSED = [Condition(*levels) for levels in product(*(list(f)[:2] for f in LEVELS.values()))]
TOWARDS_TL = [Condition(dose="full / 1.97"), Condition(liver="usual / 1.29")]


def _sweep(features: Floats) -> Sweep:
    """Compare the strategies on (anatomies, uptakes, defects, 2, iterations, cutoffs, channels)."""
    cases = features.reshape(-1, *features.shape[2:])
    case, defect, truth = np.indices(cases.shape[:3]).reshape(3, -1)
    images = cases.reshape(len(case), -1, cases.shape[-1])
    ensembles = {
        setting: Ensemble(images[:, k], truth, subensemble=defect + 1, case=case)
        for k, setting in enumerate(product(ITERATIONS, CUTOFFS))
    }
    return sweep(ensembles, names=("iteration", "cutoff"), resamples=100, rng=SEED)


def _mean_determinant_ratio(cases: Floats) -> float:
    """Average over the defect types and settings of (cases, defects, 2, ..., channels)."""
    centred = cases - cases.mean(axis=0)
    covariances = np.einsum("ndt...i,ndt...j->td...ij", centred, centred)
    return float(np.mean(determinant_ratio(*covariances)))


def determinant_ratios(cases: Floats, trials: int = 10) -> tuple[float, float]:
    """Return the mean determinant ratio, and what equal covariances would give with these cases.

    `cases` has the shape (cases, defects, 2, ..., channels). Sampling noise alone raises the ratio
    above 1. To see how far, twins are swapped at random once each class's mean is taken out.
    """
    rng, centred = np.random.default_rng(SEED), cases - cases.mean(axis=0)
    swaps = rng.random((trials, len(cases), *[1] * (cases.ndim - 1))) < 0.5
    shuffled = (np.where(swap, centred[:, :, ::-1], centred) for swap in swaps)
    by_chance = np.mean([_mean_determinant_ratio(each) for each in shuffled])
    return _mean_determinant_ratio(cases), float(by_chance)


def summarise(features: dict[Condition, Floats]) -> pd.DataFrame:
    """Reduce the experiment to the table of `factorial_summary`.

    The features have the shape that `_sweep` takes, and the clinical condition comes first.
    """
    rows, clinical = [], None
    for condition, values in features.items():
        whole = _sweep(values)
        clinical = clinical or whole
        best, single = whole.optimum("pooled"), whole.optimum("single")
        cost = cost_given_choices(_sweep(values[:, ::2]), _sweep(values[:, 1::2]))
        lead = gap_errors(whole, "single")
        found, by_chance = determinant_ratios(values.reshape(-1, *values.shape[2:]))
        row = vars(condition) | {
            "auc": whole.results[best].pooled.value,
            "iteration": best[0],
            "cutoff": best[1],
            "single_iteration": single[0],
            "single_cutoff": single[1],
            "apparent_cost": whole.difference("pooled", best, single).value,
            "cost": cost.value,
            "cost_se": cost.se,
            "outcome": _OUTCOMES[important(cost)],
            "lead": gap_summary(whole, "single")[0].value,
            "lead_change_se": (lead - gap_errors(clinical, "single")).std(),
            "determinant_ratio": found,
            "ratio_by_chance": by_chance,
        }
        rows.append(row)
    return pd.DataFrame(rows)


def factorial_summary() -> pd.DataFrame:
    """Open the summary of the factorial experiment that comes with the book.

    It crosses the dose, the hearts' variety, the liver's uptake and its gap from the heart, on a
    reduced Tc study. ``python -m benchmarks.factorial`` makes it.

    Returns
    -------
    pandas.DataFrame
        A row for each condition. The clinical one is first. The last two change its Tc towards Tl.

        - `dose`, `hearts`, `liver`, `gap`: the levels.
        - `iteration`, `cutoff`, `auc`: the pooled strategy's best setting, and its AUC there.
        - `single_iteration`, `single_cutoff`: the single template's best setting.
        - `apparent_cost`: the pooled AUC lost at that setting, on the cases that chose it.
        - `cost`, `cost_se`, `outcome`: the same on other cases, and whether it reaches 0.01.
        - `lead`: pooled minus single, averaged over the settings. `lead_change_se` is the standard
          error of its difference from the first row's.
        - `determinant_ratio`: its mean. `ratio_by_chance` is what equal covariances would give.
    """
    return pd.read_csv(SUMMARY_FILE)
