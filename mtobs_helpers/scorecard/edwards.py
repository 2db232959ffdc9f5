"""The claims of Edwards (2013), each with its rule.

The paper's result is that two routes to an operating point agree: counting simulated decisions,
and calculation. Its evidence is how often 95% intervals held the calculated value. That share also
depends on the kind of interval, the conditions and the sample size, and our copy of the paper
gives none of them. So we test the agreement itself, and the coverage only where the kind of
interval hardly matters.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from .. import threeclass
from ..metrics.estimate import Estimate, symmetric_estimate
from ..threeclass.models import Distribution
from ..validation import Floats
from .claims import Claim, Verdict, brief, no_test, published
from .rules import all_of, decide, inside

KINDS: tuple[Literal["univariate", "bivariate"], ...] = ("univariate", "bivariate")
#: A count is close to normal once its variance, n P (1 - P), is this large.
_LEAST_VARIANCE = 10
#: With fewer conditions, the error of a mean over them is itself too uncertain.
_FEWEST_CONDITIONS = 50
#: The chance that right counts are refused for one of them lying too far out.
_FALSE_ALARM = 0.001
_TOO_FEW = "this run has too few conditions or samples"


def coverage_table(conditions: int, samples: int, seed: int) -> pd.DataFrame:
    """Run `threeclass.validate` on random conditions of both kinds.

    Parameters
    ----------
    conditions : int
        The number of conditions of each kind.
    samples : int
        The samples to draw from each class in each condition.
    seed : int
        Seeds the conditions and the samples.

    Returns
    -------
    pandas.DataFrame
        The table of `threeclass.validate`, whose added column `data` is "univariate" or
        "bivariate".
    """
    generator = np.random.default_rng(seed)
    tables = []
    for kind in KINDS:
        drawn = threeclass.random_conditions(kind, conditions, rng=generator)
        table = threeclass.validate(drawn, samples, rng=generator)
        table.insert(0, "data", kind)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def edwards_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """Test the results of Edwards (2013).

    Parameters
    ----------
    table : pandas.DataFrame
        As from `coverage_table`. With too few conditions or samples to decide a claim, its
        verdict is "cannot be tested here".

    Yields
    ------
    Claim
        One row of the scorecard.
    """
    model = threeclass.Bivariate(mean_1=(1.5, 0.0), mean_2=(0.5, 1.3))
    yield _three_lines()
    yield _linear_log_ratios(model.means, model.distributions)
    for number, kind in enumerate(KINDS, start=1):
        rows = table[table["data"] == kind]
        yield _agreement(rows, kind)
        yield _coverage(rows, kind)
        yield _printed_table(kind, where=f"Table {number}")


def _three_lines() -> Claim:
    """Compare the paper's boundaries with trying all three decisions."""
    generator = np.random.default_rng(0)
    matches = []
    for _ in range(100):
        utilities = np.eye(3) + generator.random((3, 3))  # being right is worth the most
        priors = generator.dirichlet(np.ones(3))
        densities = generator.random((3, 100))
        best = (utilities * priors @ densities).argmax(axis=0) + 1
        criteria = threeclass.Criteria.from_utilities(utilities, priors)
        matches.append(_decide_by_lines(criteria, densities[:2] / densities[2]) == best)
    return Claim(
        where="Eqs. 1 to 3",
        claim="Three lines bound the ideal decisions",
        paper="always",
        ours=f"{np.sum(matches):,} of {np.size(matches):,} decisions",
        verdict=decide(np.all(matches)),
        rule="For random utilities, priors and densities, the lines always pick the decision "
        "of greatest expected utility.",
        reason=f"They give the best decision {np.sum(matches):,} times in {np.size(matches):,}.",
    )


def _decide_by_lines(criteria: threeclass.Criteria, ratios: Floats) -> np.ndarray:
    """Decide each observation's class from the three boundary lines alone."""
    first_wins = {
        pair: a * ratios[0] + b * ratios[1] >= c
        for pair, (a, b, c) in criteria.boundaries().items()
    }
    two_or_three = np.where(first_wins["2 vs 3"], 2, 3)
    return np.where(first_wins["1 vs 2"] & first_wins["1 vs 3"], 1, two_or_three)


def _linear_log_ratios(means: Floats, classes: Sequence[Distribution]) -> Claim:
    """Compare the paper's formula, x . mean - |mean|^2 / 2, with the classes' own densities."""
    x = np.random.default_rng(0).uniform(-4, 4, size=(1000, 2))
    misses = []
    for mean, each in zip(means[:2], classes[:2]):
        log_ratio = each.logpdf(x) - classes[2].logpdf(x)
        misses.append(x @ mean - mean @ mean / 2 - log_ratio)
    largest = np.abs(misses).max()
    return Claim(
        where="Theory",
        claim="For bivariate data, the log likelihood ratios are linear",
        paper="exactly",
        ours=f"largest miss {largest:.0e}",
        verdict=decide(largest < 1e-9),
        rule="The paper's formula gives the log of the ratio of densities, to rounding.",
        reason=f"At {len(x):,} random points, the formula is right to within {largest:.0e}.",
    )


def _agreement(rows: pd.DataFrame, kind: str) -> Claim:
    """Judge whether counted and exact values differ by binomial chance alone."""
    common = _common_errors(rows)
    squared_z = (common["estimate"] - common["exact"]) ** 2 / _variance(common)
    mean = _mean_over_conditions(squared_z, common["condition"])
    strays = _stray_counts(rows)
    if strays:
        outcome = Verdict.NOT_REPRODUCED
        ours = f"{strays:,} of {len(rows):,} counts are beyond chance"
    elif mean is None:
        outcome, ours = Verdict.UNTESTABLE, _TOO_FEW
    else:
        outcome, why = _within([mean], low=0.8, high=1.2)
        ours = f"the squared error is {brief(mean, 2)} times that of chance, {why}"
    return Claim(
        where="Abstract",
        claim=f"Counted and exact points agree for {kind} data",
        paper="good estimates",
        ours=ours,
        verdict=outcome,
        rule="No count lies beyond chance, and for errors that are not rare the squared "
        "difference over its binomial variance has a mean whose interval is within 0.8 to 1.2.",
        reason=f"{ours.capitalize()}.",
    )


def _coverage(rows: pd.DataFrame, kind: str) -> Claim:
    """Judge the coverage of all three intervals, since the paper's kind is unknown."""
    common = _common_errors(rows)
    means = [
        _mean_over_conditions(common[name], common["condition"]) for name in threeclass.INTERVALS
    ]
    shares = [mean for mean in means if mean is not None]
    if shares:
        outcome, why = _within(shares, low=0.92, high=0.98)
        worst = max(shares, key=lambda share: abs(share.value - 0.95))
        ours = f"the worst of three kinds of interval has a coverage of {brief(worst)}, {why}"
    else:
        outcome, ours = Verdict.UNTESTABLE, _TOO_FEW
    return Claim(
        where="Abstract",
        claim=f"95% intervals hold the exact value for {kind} data",
        paper="about 0.95",
        ours=ours,
        verdict=outcome,
        rule="For errors that are not rare, the coverage of the Wald, Wilson and Clopper-Pearson "
        "intervals each has an interval within 0.92 to 0.98.",
        reason=f"{ours.capitalize()}.",
    )


def _printed_table(kind: str, where: str) -> Claim:
    """Return the row for a table of coverages that cannot be tested."""
    theirs = published()["edwards"]["coverage"][kind]
    paper = f"{min(theirs):.2f} to {max(theirs):.2f}"
    why = "our copy of the paper lacks its conditions, sample size and kind of interval"
    return no_test(where, f"For {kind} data, the six coverages run from {paper}", paper, why)


def _variance(rows: pd.DataFrame) -> pd.Series:
    """Return the variance that each estimate has if the exact value is right."""
    return rows["exact"] * (1 - rows["exact"]) / rows["samples"]


def _common_errors(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the coordinates whose counts are close to normal. The counts have no say in this."""
    return rows[_variance(rows) * rows["samples"] ** 2 >= _LEAST_VARIANCE]


def _stray_counts(rows: pd.DataFrame) -> int:
    """Count the coordinates, rare ones too, that lie too far out even among so many."""
    counts = (rows["estimate"] * rows["samples"]).round()
    binomial = stats.binom(rows["samples"], rows["exact"])
    tail = np.minimum(binomial.cdf(counts), binomial.sf(counts - 1))
    return int((2 * tail * len(rows) < _FALSE_ALARM).sum())


def _mean_over_conditions(values: pd.Series, condition: pd.Series) -> Estimate | None:
    """Average within each condition first, since its coordinates share their samples."""
    means = values.groupby(condition).mean()
    if len(means) < _FEWEST_CONDITIONS:
        return None
    return symmetric_estimate(means.mean(), means.sem())


def _within(estimates: Sequence[Estimate], low: float, high: float) -> tuple[Verdict, str]:
    """Judge by whole intervals, and say why. One across a limit only needs a longer run."""
    outcome = all_of(*(inside(each, low, high) for each in estimates))
    if outcome == Verdict.TOO_CLOSE:
        return Verdict.UNTESTABLE, "and this run has too few conditions to decide"
    return outcome, f"{'inside' if outcome == Verdict.REPRODUCED else 'outside'} {low} to {high}"
