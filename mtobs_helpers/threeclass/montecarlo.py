"""Operating points by counting decisions, with binomial intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..roc.estimate import Z_95
from ..validation import Floats, Ints, Seed, class_labels, finite_array, whole_number
from .criteria import Criteria, least_risk
from .models import Distribution, Model

Interval: TypeAlias = Literal["wald", "wilson", "clopper-pearson"]
INTERVALS: tuple[Interval, ...] = ("wald", "wilson", "clopper-pearson")
#: Samples held in memory at a time.
_CHUNK = 50_000


def binomial_interval(
    count: ArrayLike, n: ArrayLike, interval: Interval = "clopper-pearson"
) -> tuple[Floats, Floats]:
    """Return the ends of a 95% interval for a probability seen `count` times in `n`.

    Clopper-Pearson's covers at least 95% of the time at every probability. Wilson's is near 95% on
    average, with dips for rare events, and Wald's fails for those.
    """
    k, n = finite_array(count, "count"), finite_array(n, "n")
    if (n < 1).any() or (k < 0).any() or (k > n).any():
        raise ValueError("n must be at least 1, and count between 0 and n")
    p = k / n
    if interval == "clopper-pearson":
        low = special.betaincinv(np.maximum(k, 1), n - k + 1, 0.025)
        high = special.betaincinv(k + 1, np.maximum(n - k, 1), 0.975)
    elif interval in INTERVALS:
        pull = Z_95**2 / n * (interval == "wilson")
        half = Z_95 * np.sqrt((p * (1 - p) + pull / 4) / n)
        low, high = ((p + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    else:
        raise ValueError(f"interval must be one of {INTERVALS}, not {interval!r}")
    return np.where(k > 0, np.maximum(low, 0), 0), np.where(k < n, np.minimum(high, 1), 1)


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoint:
    """Estimated decision probabilities with 95% intervals. All are 3 x 3, [decided, true]."""

    value: Floats
    low: Floats
    high: Floats
    counts: Ints

    @classmethod
    def from_counts(cls, counts: Ints, interval: Interval = "clopper-pearson") -> "OperatingPoint":
        """Return the estimate for a table of decisions."""
        n = counts.sum(axis=0)
        return cls(counts / n, *binomial_interval(counts, n, interval), counts)

    def covers(self, point: Floats) -> np.ndarray:
        """Say which intervals contain the matching entry of `point`."""
        return (self.low <= point) & (point <= self.high)

    def __repr__(self) -> str:
        lines = [" " * 10 + "".join(f"{f'true {j + 1}':<26}" for j in range(3)).rstrip()]
        for i in range(3):
            cells = zip(self.value[i], self.low[i], self.high[i])
            lines.append(
                f"decided {i + 1} "
                + "   ".join("{:.4f} ({:.4f}, {:.4f})".format(*c) for c in cells)
            )
        return "\n".join(lines)


def estimate_operating_point(
    model: Model | Sequence[Distribution],
    criteria: Criteria,
    n: int,
    *,
    interval: Interval = "clopper-pearson",
    rng: Seed = 0,
) -> OperatingPoint:
    """Draw `n` samples from each class and count the ideal observer's decisions.

    `model` may also be any three distributions with `rvs` and `logpdf` methods, as SciPy's have.
    Samples are drawn in chunks, so memory does not grow with `n`.
    """
    classes = model if isinstance(model, Sequence) else model.distributions
    if len(classes) != 3:
        raise ValueError(f"the model needs three distributions, not {len(classes)}")
    n, generator = whole_number(n, "n"), np.random.default_rng(rng)
    binomial_interval(0, n, interval)  # a misspelt interval should not wait for the samples
    counts = np.zeros((3, 3), np.int64)
    for true, source in enumerate(classes):
        for start in range(0, n, _CHUNK):
            size = min(_CHUNK, n - start)
            samples = source.rvs(size=size, random_state=generator)
            logs = tuple(np.reshape(each.logpdf(samples), size) for each in classes)
            if not np.less(logs, np.inf).all():
                raise ValueError(f"a log density is NaN or +inf at a sample of class {true + 1}")
            counts[:, true] += np.bincount(least_risk(criteria, logs), minlength=3)
    return OperatingPoint.from_counts(counts, interval)


def count_operating_point(
    log_ratios: ArrayLike,
    classes: ArrayLike,
    criteria: Criteria,
    *,
    interval: Interval = "clopper-pearson",
) -> OperatingPoint:
    """Count the decisions for your own (log LR1, log LR2) rows, whose true `classes` are 1 to 3.

    The intervals take the rows of each class to be independent.
    """
    decided = criteria.decide(finite_array(log_ratios, "log_ratios", 2))
    true = class_labels(classes, "classes", len(decided), (1, 2, 3))
    counts = np.bincount(3 * (decided - 1) + true - 1, minlength=9).reshape(3, 3)
    return OperatingPoint.from_counts(counts, interval)
