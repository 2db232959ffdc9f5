"""Simulated readers, whose true performance is known: the model of Roe and Metz."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from scipy import special

from ..scores import Scores
from ..validation import Seed, finite_array, require_type, whole_number


@dataclass(frozen=True)
class RoeMetz:
    """A rating is its class's mean plus six independent normal terms, with these variances.

    Each term is drawn afresh for the other class. The four that vary with the case usually add up
    to 1, so that the distance between the class means is a typical reader's d'.

    Parameters
    ----------
    case : float, default 0.3
        Some cases look suspicious to everyone, in every condition.
    condition_case : float, default 0.3
        Some do so in one condition only.
    reader_case : float, default 0.2
        Some do so to one reader only.
    error : float, default 0.2
        The rest, which is new in every reading.
    reader : float, default 0.03
        Some readers separate the classes better than others.
    condition_reader : float, default 0.03
        Some do so in one condition only.

    References
    ----------
    Roe and Metz (1997), Dorfman-Berbaum-Metz method for statistical analysis of multireader,
    multimodality receiver operating characteristic data: validation with computer simulation,
    Acad. Radiol. 4, 298-303.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> study = mt.RoeMetz().sample({"old": 1.5, "new": 1.8}, readers=5, cases=50)
    >>> study["new"]
    Scores(images=500, subensembles=1, cases=100)
    """

    case: float = 0.3
    condition_case: float = 0.3
    reader_case: float = 0.2
    error: float = 0.2
    reader: float = 0.03
    condition_reader: float = 0.03

    def __post_init__(self) -> None:
        for field in fields(self):
            if finite_array(getattr(self, field.name), field.name, 0) < 0:
                raise ValueError(f"{field.name} is a variance, and cannot be negative")
        if self.case + self.condition_case + self.reader_case + self.error == 0:
            raise ValueError("the ratings must vary with the case; make error positive")

    def auc(self, separation: float) -> float:
        """Return the true mean AUC of the population of readers.

        Parameters
        ----------
        separation : float
            The distance between the class means.

        Returns
        -------
        float
            The chance that a random reader puts a random pair of cases in the right order.
        """
        variance = sum(getattr(self, field.name) for field in fields(self))
        return float(special.ndtr(separation / np.sqrt(2 * variance)))

    def sample(
        self, separations: Mapping[str, float], *, readers: int, cases: int, rng: Seed = 0
    ) -> dict[str, Scores]:
        """Draw a study in which every reader rates every case in every condition.

        Parameters
        ----------
        separations : mapping of str to float
            The distance between the class means in each condition.
        readers : int
            Their number. They are called R1, R2 and so on.
        cases : int
            The number of cases in each class.
        rng : int or numpy.random.Generator, default 0
            The source of the readers and the cases.

        Returns
        -------
        dict of Scores
            Each condition's ratings, reader by reader and with the absent cases first.
        """
        require_type(separations, Mapping, "separations")
        means = finite_array(list(separations.values()), "separations", 1)
        readers, cases = whole_number(readers, "readers"), whole_number(cases, "cases")
        generator, conditions = np.random.default_rng(rng), len(means)
        shapes = {  # the axes are condition, reader, class and case
            "case": (1, 1, 2, cases),
            "condition_case": (conditions, 1, 2, cases),
            "reader_case": (1, readers, 2, cases),
            "error": (conditions, readers, 2, cases),
            "reader": (1, readers, 2, 1),
            "condition_reader": (conditions, readers, 2, 1),
        }
        ratings = np.zeros(shapes["error"])
        ratings[:, :, 1] = means[:, None, None]
        for name, shape in shapes.items():
            ratings += np.sqrt(getattr(self, name)) * generator.standard_normal(shape)
        truth = np.tile(np.repeat([0, 1], cases), readers)
        case = np.tile(np.arange(1, 2 * cases + 1), readers)
        reader = np.repeat([f"R{k + 1}" for k in range(readers)], 2 * cases)
        return {
            name: Scores(values.ravel(), truth, case=case, reader=reader)
            for name, values in zip(separations, ratings)
        }

    def table(
        self, separations: Mapping[str, float], *, readers: int, cases: int, rng: Seed = 0
    ) -> pd.DataFrame:
        """Draw the same study as `sample`, as a table for `evaluate`.

        Parameters
        ----------
        separations : mapping of str to float
            The distance between the class means in each condition.
        readers, cases : int
            The number of readers, and that of the cases in each class.
        rng : int or numpy.random.Generator, default 0
            The source of the readers and the cases.

        Returns
        -------
        pandas.DataFrame
            A row for each rating: condition, reader, case, truth and score.
        """
        study = self.sample(separations, readers=readers, cases=cases, rng=rng)
        tables = [scores.table().assign(condition=name) for name, scores in study.items()]
        columns = ["condition", "reader", "case", "truth", "score"]
        return pd.concat(tables, ignore_index=True)[columns]
