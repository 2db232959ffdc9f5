"""Every estimate of a study and every difference, whatever kind of study it is."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..metrics.estimate import Difference, Estimate
from ..metrics.metric import Metric
from ..metrics.threshold import SENSITIVITY, SPECIFICITY
from ..observers.heldout import score_ensemble
from ..progress import tracked
from ..scores import Scores
from ..stats.diagnostics import IMPORTANT_AUC
from ..stats.multiplicity import holm, optimism
from ..stats.readers.model import ModelAgreement, compare_model
from ..stats.readers.panel import Panel
from ..stats.trained.result import FullyTrained
from ..validation import Floats
from .doses import Doses
from .measurements import Measurement, ReaderMean
from .study import Study

#: The noun of a measure that is a d' itself, and so has no ceiling.
D_PRIME = "d'"
_DIFFERENCE_COLUMNS = [
    *("condition", "against", "factor", "design", "measure", "subensemble"),
    *("value", "se", "low", "high", "p_value"),
]


@dataclass(frozen=True, eq=False)
class Measure:
    """One figure of merit, estimated in one way, in each condition that has it."""

    #: What it is called in the JSON and the CSV files, and in a sentence.
    key: str
    name: str
    conditions: Mapping[str, Measurement]
    #: A sentence that explains it, if it needs one.
    meaning: str = ""
    #: Its shortest name.
    noun: str = "AUC"
    #: A main result is given for each sub-ensemble too. The others are ways to combine those.
    main: bool = True
    #: The tables leave out a measure that only repeats another.
    shown: bool = True
    #: Whether it is for unlimited training. The JSON keeps those apart from the others.
    extrapolated: bool = False

    @classmethod
    def of(cls, metric: Metric, conditions: Mapping[str, Measurement]) -> "Measure":
        """Return the measure that has a metric's own name."""
        return cls(metric.key, metric.name, conditions, metric.meaning, metric.name)

    @cached_property
    def has_d_prime(self) -> bool:
        """Whether it can be given as a d'."""
        return not np.isnan(next(iter(self.conditions.values())).d_prime()[0])

    @property
    def converts_to_d_prime(self) -> bool:
        """Whether it has a d' that is another number than itself."""
        return self.has_d_prime and self.noun != D_PRIME

    @cached_property
    def ranking(self) -> list[str]:
        """The conditions from the highest to the lowest."""

        def height(name: str) -> tuple[float, float, float]:
            # Fully trained AUCs can tie at 1, where d' still differs, and at 0.5, where the one
            # that reaches higher goes first.
            estimate, d_prime = self.conditions[name].estimate(), self.conditions[name].d_prime()
            return estimate.value, np.nan_to_num(d_prime[0]), estimate.high

        return sorted(self.conditions, key=height, reverse=True)

    @cached_property
    def agreement(self) -> ModelAgreement:
        """The model against the readers, for a study that names one."""
        models = {name: each.model for name, each in self.conditions.items() if each.model}
        return compare_model(models, self.sources())

    def sources(self) -> dict[str, Any]:
        """Return the library's result for each condition."""
        return {name: each.source for name, each in self.conditions.items()}


@dataclass(frozen=True)
class Scope:
    """Whose results they are and how far they reach, in words for someone outside the field."""

    #: The kind of study, with which the report's title begins.
    topic: str = "Detection"
    #: Who judged the images, as it follows "For" at the start of the answer.
    judge: str = "these scores"
    #: A sentence or two on what kind of observer that is, and how much it saw.
    observer: str = ""
    #: The limit that matters most, unless an analysis finds a more pressing one.
    limit: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Results:
    """What a task measured: estimates by measure, condition, sub-ensemble and reader.

    Where a method takes the `key` of a measure, the default is the measure to quote.
    """

    study: Study
    #: The first one that all conditions have is the one to quote; `advice` says why.
    measures: list[Measure]
    advice: str
    scope: Scope = Scope()
    #: Sentences on how they were measured, and on what casts doubt on that.
    methods: list[str]
    cautions: list[str] = field(default_factory=list)
    #: Each condition's scores, if the task had to make them.
    scores: dict[str, Scores] = field(default_factory=dict)
    #: Makes the table of scores.csv. It is called only if that is needed.
    score_table: Callable[["Results"], pd.DataFrame]
    #: Whatever else the task found, for an analysis of its own.
    details: object = None

    @property
    def names(self) -> list[str]:
        """The conditions, in the table's order."""
        return list(self.study.cases)

    @cached_property
    def subensembles(self) -> list[Any]:
        """The labels of the sub-ensembles, if there are several."""
        labels = self.study.mixes.index.tolist()
        return labels if len(labels) > 1 else []

    @cached_property
    def _complete(self) -> list[Measure]:
        """The measures that every condition has."""
        return [each for each in self.measures if len(each.conditions) == len(self.names)]

    @property
    def quoted(self) -> Measure:
        """The measure to quote, and to rank the conditions by."""
        return self._complete[0]

    @property
    def quoted_name(self) -> str:
        """That measure's name, as a mean if there are several readers."""
        name = self.quoted.name
        return f"mean {name.removeprefix('mean ')}" if self.several_readers else name

    @cached_property
    def d_prime_measure(self) -> Measure:
        """The first measure that has a d', or the quoted one if none has."""
        return next((each for each in self._complete if each.has_d_prime), self.quoted)

    @cached_property
    def empirical(self) -> Measure:
        """The same among the measures that were counted from scores, and not extrapolated."""
        found = (each for each in self._complete if not each.extrapolated and each.has_d_prime)
        return next(found, self.quoted)

    @property
    def at_threshold(self) -> list[Measure]:
        """The sensitivity and the specificity, if the study has a threshold."""
        return [each for each in self.measures if each.key in (SENSITIVITY, SPECIFICITY)]

    @property
    def highlighted(self) -> list[Measure]:
        """The measures that are shown for each reader, and for a model against the readers."""
        return list(dict.fromkeys([self.quoted, self.d_prime_measure, *self.at_threshold]))

    @property
    def panels(self) -> dict[str, Panel]:
        """Each condition's readers in the quoted measure. Empty for a model observer."""
        found = self.quoted.conditions.items()
        return {name: each.source for name, each in found if isinstance(each, ReaderMean)}

    @property
    def several_readers(self) -> bool:
        """Whether any condition has more than one reader."""
        return any(len(panel.merits) > 1 for panel in self.panels.values())

    @property
    def fully_trained(self) -> dict[str, FullyTrained]:
        """The fully trained AUCs of the conditions that have them."""
        return next((each.sources() for each in self.measures if each.key == "fully_trained"), {})

    @cached_property
    def held_out(self) -> dict[str, Scores]:
        """Each condition's scores, which are the task's, the table's, or else held out."""
        given, ensembles = self.scores or self.study.scores, self.study.ensembles
        return given or {name: score_ensemble(each) for name, each in ensembles.items()}

    @cached_property
    def doses(self) -> Doses:
        """The systems along the dose factor."""
        return Doses(self.study.conditions, self.d_prime_measure.conditions, self.subensembles)

    def measure(self, key: str) -> Measure:
        """Return the measure that has this key. The strategies all apply to fixed scores too."""
        if not key:
            return self.quoted
        by_key = {each.key: each for each in self.measures}
        if key in ("pooled", "single") and key not in by_key and "auc" in by_key:
            return by_key["auc"]
        if key not in by_key:
            raise ValueError(f"the measure must be one of {list(by_key)}, not {key!r}")
        return by_key[key]

    def _measurement(self, condition: str, key: str, subensemble: Hashable) -> Measurement:
        """Look up one condition's measurement, in one sub-ensemble or in all."""
        found = self.measure(key).conditions
        if condition not in found:
            raise ValueError(f"there is no measure {key!r} for the condition {condition!r}")
        return found[condition] if subensemble is None else found[condition].within(subensemble)

    def estimate(self, condition: str, key: str = "", subensemble: Hashable = None) -> Estimate:
        """Return one estimate."""
        return self._measurement(condition, key, subensemble).estimate()

    def d_prime(self, condition: str, key: str = "", subensemble: Hashable = None) -> Floats:
        """Return the same as d': the value and the ends of its interval, or NaN."""
        return self._measurement(condition, key, subensemble).d_prime()

    def difference(self, a: str, b: str, key: str = "", subensemble: Hashable = None) -> Difference:
        """Return the estimate of condition `a` minus that of `b`."""
        first, second = (self._measurement(name, key, subensemble) for name in (a, b))
        difference = first.minus(second)
        if difference.low < difference.high or np.isinf(first.trials()):
            return difference
        # Answers that all agree have no spread to measure, but further ones might not agree.
        low, high = first.margin_test(second).interval()
        return replace(difference, low=low, high=high)

    def ranking(self, key: str = "") -> list[str]:
        """Return the conditions from the highest down."""
        measure = self.measure(key)
        if measure not in self._complete:
            raise ValueError(f"not every condition has the measure {key!r}, so it ranks none")
        return list(measure.ranking)

    def in_order(self) -> list[str]:
        """Return the conditions along the dose if there is one, and otherwise the best first."""
        if not self.study.conditions.dose:
            return self.ranking()
        return [doses[dose] for doses in self.doses.systems.values() for dose in sorted(doses)]

    def table(self) -> pd.DataFrame:
        """Return a row for each condition, measure and sub-ensemble."""
        wanted: list[tuple[Measure, Hashable]] = [(each, None) for each in self.measures]
        wanted += [(m, label) for m in self.measures if m.main for label in self.subensembles]
        rows = []
        for name in self.names:
            for measure, label in wanted:
                if name in measure.conditions:
                    d_prime = self.d_prime(name, measure.key, label)
                    row = self.row(name, measure.key, self.estimate(name, measure.key, label))
                    row |= dict(zip(("d_prime", "d_prime_low", "d_prime_high"), d_prime))
                    rows.append(row | {"subensemble": label})
        return _frame(rows)

    def row(self, condition: str, key: str, estimate: Estimate) -> dict[str, Any]:
        """Return a row of `table`. A factor that has a result's name is told from it."""
        numbers = {"measure": key, "subensemble": None, **asdict(estimate)}
        taken = {*numbers, "d_prime", "d_prime_low", "d_prime_high"}
        levels = {
            f"factor {name}" if name in taken else name: level
            for name, level in self.study.conditions.by_name[condition].items()
        }
        levels.pop("condition", None)
        return {"condition": condition or "all", **levels, **numbers}

    @cached_property
    def pairs(self) -> list[tuple[str, str, str, str]]:
        """The conditions to compare, the better one first, with their factor and their pairing."""
        rank, cases = {name: k for k, name in enumerate(self.ranking())}, self.study.cases
        pairs = []
        for *names, factor in self.study.conditions.pairs():
            a, b = sorted(names, key=rank.__getitem__)
            if cases[a] == cases[b]:
                pairing = "paired"
            else:
                pairing = "unpaired" if cases[a].isdisjoint(cases[b]) else "partly paired"
            pairs.append((a, b, factor, pairing))
        return sorted(pairs, key=lambda pair: (rank[pair[0]], rank[pair[1]]))

    def differences_in(self, key: str, labels: Sequence[Hashable] = (None,)) -> pd.DataFrame:
        """Return one family of differences, with p-values that are adjusted within it.

        `labels` are the sub-ensembles in which to take them. None stands for all together.
        """
        measure = self.measure(key)
        rows = [
            dict(zip(_DIFFERENCE_COLUMNS, (a, b, factor, pairing, measure.key, label)))
            | vars(self.difference(a, b, key, label))
            for a, b, factor, pairing in tracked(self.pairs, "Subtracting", "pair")
            if a in measure.conditions and b in measure.conditions
            for label in labels
        ]
        table = _frame(rows, [*_DIFFERENCE_COLUMNS, "dof"] if self.panels else _DIFFERENCE_COLUMNS)
        return table.assign(p_adjusted=holm(table["p_value"].to_numpy(dtype=float)))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The differences in the quoted measure."""
        return self.differences_in(self.quoted.key)

    @cached_property
    def all_differences(self) -> pd.DataFrame:
        """Those of every measure, and of the quoted one in every sub-ensemble."""
        tables = [
            self.differences if each is self.quoted else self.differences_in(each.key)
            for each in self.measures
        ]
        tables.append(self.differences_in(self.quoted.key, self.subensembles))
        filled = [table for table in tables if len(table)]
        return pd.concat(filled, ignore_index=True) if filled else tables[0]

    def near_optimal(self) -> list[str]:
        """Return the conditions that are too near the highest for the gap to matter."""
        least = self.estimate(self.ranking()[0]).value - IMPORTANT_AUC
        return [name for name in self.names if self.estimate(name).value >= least]

    def optimism(self) -> float:
        """Estimate by how much the best value is too high for having been picked as the best."""
        measurements = [self.quoted.conditions[name] for name in self.names]
        values = np.array([each.estimate().value for each in measurements])
        return optimism(values, measurements[0].covariance(measurements))


def _frame(rows: list[dict[str, Any]], columns: list[str] | None = None) -> pd.DataFrame:
    """Make a table in which the label 1 does not turn into 1.0 beside rows that have none."""
    labels = pd.Series([row["subensemble"] for row in rows], dtype=object)
    return pd.DataFrame(rows, columns=columns).assign(subensemble=labels)


def results_of(study: Any) -> Results:
    """Return the results of an `Evaluation`, as a chapter holds it, or `Results` as they are."""
    return study if isinstance(study, Results) else study.estimates
