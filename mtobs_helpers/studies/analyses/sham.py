"""The sham-site control: the study's observer, at a place where neither class has a lesion.

It has to score 0.5 there. If it does better, the two classes' scans differ in some other way than
by the lesion, such as their shading or their texture.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import pandas as pd
from scipy import special

from ...ensemble import Ensemble
from ...metrics.estimate import Z_95, Estimate
from ...observers.heldout import score_ensemble
from ...observers.known_signal import KnownSignalObserver
from ...report.phrases import interval, listing, number
from ...stats.diagnostics import IMPORTANT_AUC
from ...stats.fixed import compare_scores
from ...stats.strategies import compare_strategies
from ...stats.trained.law import NotApplicableError
from ...stats.trained.result import fully_trained
from ..study import Reading

#: The share of sound studies in which some condition's control fails by chance.
LEVEL = 0.01
#: A control needs only a rough interval, and a classifier is slow to train again.
_RESAMPLES = 40
_COLUMNS = ["condition", "row", "column", "value", "se", "low", "high", "p_value"]


def sham_checks(reading: Reading, ensembles: dict[str, Ensemble], seed: int) -> pd.DataFrame:
    """Return the table of `Evaluation.sham_checks`."""
    table = pd.DataFrame(_rows(reading, ensembles, seed), columns=_COLUMNS)
    clear = table["p_value"] * len(table) < LEVEL
    return table.assign(passed=~(clear & ((table["value"] - 0.5).abs() > IMPORTANT_AUC)))


def _rows(reading: Reading, ensembles: dict[str, Ensemble], seed: int) -> Iterator[dict]:
    centres = reading.imaging.sham_centres if reading.imaging else {}
    for name, sham in reading.shams.items():
        place = next((at for (own, _), at in centres.items() if own == name), (None, None))
        with suppress(ValueError):  # The place may have no noise, or too few of the images room.
            auc, p_value = _against_chance(sham.with_observer(ensembles[name].observer), seed)
            yield dict(zip(_COLUMNS, (name, *place))) | asdict(auc) | {"p_value": p_value}


def _against_chance(sham: Ensemble, seed: int) -> tuple[Estimate, float]:
    """Return the pooled AUC, fully trained if there is one, and the p-value for 0.5."""
    with suppress(NotApplicableError):
        trained = fully_trained(sham)
        curve = trained.curve()
        return trained.pooled, float(special.stdtr(curve.dof, curve.deviate(0)))
    if isinstance(sham.observer, KnownSignalObserver):
        auc = compare_scores(score_ensemble(sham)).pooled
        return auc, 2 * _chance_of(abs(auc.value - 0.5), auc)
    # An observer who learns gains from a difference of either sign, so only a high AUC counts.
    # Training and testing can each give an AUC of 0.5 at most the variance of tossing a coin.
    auc = compare_strategies(sham, resamples=_RESAMPLES, rng=seed).pooled
    at_most = special.ndtr(-(auc.value - 0.5) * (2 * min(sham.cases_per_class)) ** 0.5)
    return auc, min(_chance_of(auc.value - 0.5, auc), float(at_most))


def _chance_of(excess: float, auc: Estimate) -> float:
    """Return the chance of so large an excess, by the arm of the interval that points to 0.5."""
    arm = auc.value - auc.low if auc.value > 0.5 else auc.high - auc.value
    return float(special.ndtr(-Z_95 * excess / max(arm, 1e-12)))


def cautions(checks: pd.DataFrame) -> list[str]:
    """Say which conditions fail the control."""
    failed = checks[~checks["passed"]].sort_values("p_value")
    if failed.empty:
        return []
    worst = failed.iloc[0]
    where = f" in {listing(failed['condition'], 3)}" if worst["condition"] else ""
    return [
        f"The observer tells the classes apart{where} even at a sham site, where the table has no "
        f"lesion: its AUC there is {number(worst['value'])} (95% CI "
        f"{interval(worst['low'], worst['high'])}), and should be 0.5. So the scans differ by more "
        "than the signal, and the AUCs are not the signal's alone. List any other lesions, or take "
        "both classes from the same scans."
    ]
