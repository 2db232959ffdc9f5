"""Compare the strategies over any labelled set of ensembles or scores, and find the best."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

import pandas as pd

from ..ensemble import Ensemble
from ..metrics.estimate import Difference
from ..metrics.metric import Metric
from ..observers.heldout import choose_observer, has_fast_path
from ..observers.interface import Observer
from ..progress import showing, tracked
from ..scores import Scores
from ..validation import Floats, Seed, require_type
from .comparison import STRATEGIES, StrategyComparison, covariance
from .diagnostics import IMPORTANT_AUC
from .fixed import compare_scores
from .multiplicity import against_the_best, optimism, win_shares
from .resampling import Resamples, draw_resamples
from .retraining import expect_retraining
from .strategies import compare_on_resamples

#: A setting of fewer numbers spends its time in Python, where threads only wait for each other.
_MANY_NUMBERS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The strategies at every setting, paired wherever settings share cases. `sweep` makes it.

    Attributes
    ----------
    results : dict of StrategyComparison
        The result at each setting.
    names : tuple of str
        What the parts of a setting are called.
    factors : dict of dict
        Each setting's level of each factor, if the settings are named conditions.
    """

    results: dict[Any, StrategyComparison]
    names: tuple[str, ...]
    factors: Mapping[Any, Mapping[str, Any]] = field(default_factory=dict)
    _covariances: dict[str, Floats] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return "\n".join(
            f"{s:<9} best of {len(self.results)} at {self.optimum(s)}: "
            f"{self._metric.name} {self.results[self.optimum(s)][s]}"
            for s in STRATEGIES
        )

    @property
    def _metric(self) -> Metric:
        """What was measured."""
        return next(iter(self.results.values())).metric

    def optimum(self, strategy: str) -> Any:
        """Find the setting with the highest AUC.

        Parameters
        ----------
        strategy : {"single", "averaged", "pooled"}
            The strategy.

        Returns
        -------
        hashable
            The setting's key in `results`.
        """
        return max(self.results, key=lambda setting: self.results[setting][strategy].value)

    @property
    def resamples(self) -> int:
        """The most resamples behind any setting's intervals. Fixed scores need none."""
        return max(result.resamples for result in self.results.values())

    def difference(
        self, strategy: str, a: Any, b: Any, *, subensemble: Hashable = None
    ) -> Difference:
        """Subtract the AUC at one setting from that at another, paired by the cases they share.

        Parameters
        ----------
        strategy : {"single", "averaged", "pooled"}
            The strategy.
        a, b : hashable
            The settings.
        subensemble : label, optional
            Compare the AUCs of this sub-ensemble alone.

        Returns
        -------
        Difference
            `a` minus `b`. Its p-value is not adjusted for the number of settings.
        """
        for setting in (a, b):
            if setting not in self.results:
                raise ValueError(f"there is no setting {setting!r}; choose from {[*self.results]}")
        return self.results[a].minus(self.results[b], strategy, subensemble=subensemble)

    def covariance(self, strategy: str, subensemble: Hashable = None) -> pd.DataFrame:
        """Return the sampling covariance of an AUC across the settings.

        Parameters
        ----------
        strategy : {"single", "averaged", "pooled"}
            The strategy.
        subensemble : label, optional
            Take the AUC of this sub-ensemble alone.

        Returns
        -------
        pandas.DataFrame
            A row and a column for each setting, with the squared standard errors on the diagonal
            and zero between settings that share no case. See also `degrees_of_freedom`.
        """
        matrix, _ = covariance(list(self.results.values()), strategy, subensemble)
        settings = pd.Index(list(self.results))
        return pd.DataFrame(matrix, settings, settings)

    def degrees_of_freedom(self, strategy: str, subensemble: Hashable = None) -> pd.Series:
        """Return the degrees of freedom of the variances in `covariance`.

        Parameters
        ----------
        strategy : {"single", "averaged", "pooled"}
            The strategy.
        subensemble : label, optional
            Take the AUC of this sub-ensemble alone.

        Returns
        -------
        pandas.Series
            One for each setting. It is infinite for fixed scores of independent images.
        """
        dofs = [result.measure(strategy, subensemble)[1].dof for result in self.results.values()]
        return pd.Series(dofs, pd.Index(list(self.results)), name="dof")

    def _values_and_covariance(self, strategy: str) -> tuple[list[float], Floats]:
        """Return each setting's estimate, and their sampling covariance."""
        if strategy not in self._covariances:
            self._covariances[strategy] = self.covariance(strategy).to_numpy()
        values = [result[strategy].value for result in self.results.values()]
        return values, self._covariances[strategy]

    def optimism(self, strategy: str) -> float:
        """Estimate by how much the highest AUC is too high for having been picked as highest.

        Parameters
        ----------
        strategy : {"single", "averaged", "pooled"}
            The strategy.

        Returns
        -------
        float
            The mean error of the winning setting's AUC, in simulated repeats of the study.
        """
        return optimism(*self._values_and_covariance(strategy))

    def table(self, tolerance: float = IMPORTANT_AUC) -> pd.DataFrame:
        """Return a tidy row for each strategy and setting.

        Parameters
        ----------
        tolerance : float, default 0.01
            The largest loss of AUC that does not matter.

        Returns
        -------
        pandas.DataFrame
            With the strategy, the parts of the setting, any factors, and these columns.

            auc, se, low, high, d_prime
                The estimate.
            optimum
                Whether this is the strategy's best setting.
            deficit, p_value, not_worse
                The optimum's AUC minus this one, its paired test, and whether p > 0.05. The
                p-value is not adjusted for the number of settings.
            near_optimal
                Whether the deficit is at most `tolerance`.
            wins
                The share of simulated repeats of the study in which this setting is the best.
            p_adjusted, could_be_best
                Edwards and Hsu's test of this setting against all others, and whether p > 0.05.
                Those that pass include the truly best one in at least 95% of studies.
        """
        rows, to_d_prime = [], self._metric.d_prime
        for strategy in STRATEGIES:
            best, wins = self.optimum(strategy), win_shares(*self._values_and_covariance(strategy))
            adjusted = self._against_the_best(strategy)
            for (setting, result), share, p_adjusted in zip(self.results.items(), wins, adjusted):
                estimate, gap = result[strategy], self.difference(strategy, best, setting)
                d_prime = to_d_prime(estimate.value) if to_d_prime else None
                numbers = (
                    {"auc": estimate.value}
                    | {"se": estimate.se, "low": estimate.low, "high": estimate.high}
                    | {"d_prime": d_prime, "optimum": setting == best}
                    | {"deficit": gap.value, "p_value": gap.p_value}
                    | {"not_worse": gap.p_value > 0.05, "near_optimal": gap.value <= tolerance}
                    | {"wins": share, "p_adjusted": p_adjusted, "could_be_best": p_adjusted > 0.05}
                )
                rows.append({"strategy": strategy, **self._labels(setting, numbers), **numbers})
        return pd.DataFrame(rows)

    def _labels(self, setting: Any, numbers: Mapping[str, Any]) -> dict[str, Any]:
        """Return a setting's parts and factors. A factor with another column's name is marked."""
        labels = dict(zip(self.names, setting if len(self.names) > 1 else (setting,)))
        taken = {"strategy", *labels, *numbers}
        factors = self.factors.get(setting, {}).items()
        return labels | {f"factor {name}" if name in taken else name: k for name, k in factors}

    def _against_the_best(self, strategy: str) -> Floats:
        """Return each setting's p-value in the multiple comparisons with the best."""
        settings = list(self.results)
        return against_the_best(
            *self._values_and_covariance(strategy),
            lambda i, j: self.difference(strategy, settings[i], settings[j]).p_value,
        )


def sweep(
    ensembles: Mapping[Any, Ensemble] | Mapping[Any, Scores],
    *,
    names: Sequence[str] = ("setting",),
    observer: Observer | None = None,
    folds: int | None = None,
    resamples: int = 200,
    prewhiten: bool = True,
    sharing: float = 0.0,
    rng: Seed = 0,
    progress: bool | None = None,
) -> Sweep:
    """Run `compare_strategies` on every ensemble, or `compare_scores` on all scores, on all cores.

    Settings are paired through the case labels that they have in common. The result at a setting
    is the one that it would have on its own, whatever the other settings are.

    Parameters
    ----------
    ensembles : mapping of Ensemble, or mapping of Scores
        The keys are the settings: single labels, or tuples with one entry for each of `names`.
    names : sequence of str, default ("setting",)
        What the parts of a setting are called.
    observer : classifier, optional
        As in `compare_strategies`. By default the ensemble's own, or the linear discriminant.
    folds : int, optional
        Hold the cases out in this many groups.
    resamples : int, default 200
        How many times to train again at each setting.
    prewhiten : bool, default True
        As in `LinearDiscriminant`.
    sharing : float, default 0
        As in `LinearDiscriminant`.
    rng : int or numpy.random.Generator, default 0
        Draws the resamples. Scores need none of the arguments from `observer` to this one.
    progress : bool, optional
        Whether to show a bar after two seconds. By default only in a terminal or a notebook.

    Returns
    -------
    Sweep
        The results, with their differences and their optimum.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> swept = mt.sweep({d: mt.ring_mixture([d]).sample(100) for d in (1.0, 1.2)})
    >>> swept.optimum("pooled")
    1.2
    >>> swept.difference("pooled", 1.2, 1.0).low > 0
    True
    """
    require_type(ensembles, Mapping, "ensembles")
    if not ensembles:
        raise ValueError("there is no ensemble to sweep over")
    fixed = isinstance(next(iter(ensembles.values())), Scores)
    if fixed and (observer is not None or folds is not None or not prewhiten or sharing):
        raise ValueError(
            "scores are never trained on; leave out observer, folds, prewhiten and sharing"
        )
    for setting, ensemble in ensembles.items():
        require_type(ensemble, Scores if fixed else Ensemble, f"the value at {setting!r}")
        if len(names) > 1 and not (isinstance(setting, tuple) and len(setting) == len(names)):
            raise ValueError(f"setting {setting!r} needs one value for each of {list(names)}")

    def compare(setting: Hashable, draws: list[Resamples]) -> StrategyComparison:
        try:
            ensemble = ensembles[setting]
            if isinstance(ensemble, Scores):
                return compare_scores(ensemble)
            chosen = choose_observer(ensemble, observer, prewhiten, sharing)
            return compare_on_resamples(ensemble, chosen, folds, draws)
        except ValueError as error:
            raise ValueError(f"{', '.join(names)} {setting!r}: {error}") from None

    cases = [ensemble.case_labels for ensemble in ensembles.values()]
    drawn = [[] for _ in cases] if fixed else draw_resamples(cases, resamples, rng)
    expect_retraining(sum(map(len, ensembles.values())), min(drawn, key=len))
    run = _in_threads if _gains_by_threads([*ensembles.values()], observer, folds) else starmap
    with showing(progress):
        running = run(compare, zip(ensembles, drawn))
        results = list(tracked(running, "Comparing", "condition", total=len(ensembles)))
    return Sweep(dict(zip(ensembles, results)), tuple(names))


def _gains_by_threads(
    settings: Sequence[Ensemble | Scores], observer: Observer | None, folds: int | None
) -> bool:
    """Say whether there are several settings, with much data or an observer that is refitted."""
    observers = [observer, *(getattr(each, "observer", None) for each in settings)]
    refitted = folds is not None or any(not (o is None or has_fast_path(o)) for o in observers)
    numbers = max((e.values if isinstance(e, Scores) else e.features).size for e in settings)
    return len(settings) > 1 and (refitted or numbers >= _MANY_NUMBERS)


def _in_threads(function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """Do `starmap` on all cores."""
    import joblib  # slow to import
    from threadpoolctl import threadpool_limits

    pool = joblib.Parallel(-1, prefer="threads", return_as="generator")
    # The settings fill the cores, so threads within a matrix product would only wait for them.
    with threadpool_limits(1, user_api="blas"):
        yield from pool(joblib.delayed(function)(*task) for task in tasks)
