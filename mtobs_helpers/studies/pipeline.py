"""A study from end to end: read it, measure it, analyse the results, and report them."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ..ensemble import Ensemble
from ..io.cells import Cells
from ..progress import showing
from ..report.files import claim_report_folder
from ..scores import Scores
from ..validation import require_type
from .analyses import ANALYSES
from .analyses.analysis import Analysis
from .calls import refuse_margin_on_unlike_areas
from .conditions import find_label
from .evaluation import REPORT_FILES, Evaluation
from .invocation import invocation
from .margins import reference_pairs
from .options import ReadOptions, with_keywords
from .results import Results
from .study import Study
from .table.ensembles import study_in_memory
from .table.layouts import tidy_table
from .tasks import FEATURES, SCORES, TASKS
from .tasks.observer import named_observer
from .tasks.task import Task

Table: TypeAlias = str | Path | pd.DataFrame


def evaluate(
    table: Table | Cells | Mapping[Any, Ensemble] | Mapping[Any, Scores],
    options: ReadOptions | None = None,
    *,
    report: str | Path | None = None,
    progress: bool | None = None,
    **keywords: Any,
) -> Evaluation:
    """Analyse a study of any kind, as ``mtobs evaluate`` does.

    Parameters
    ----------
    table : str, Path, pandas.DataFrame or mapping
        A row for each image, stack or volume, with a column "truth" and with features, a score or
        an image's file or array; or a row for each answer of some readers. The manual describes
        the columns. Or else an `Ensemble` or `Scores` for each condition, as `sweep` takes them;
        if the keys are tuples, the option `factors` names their parts.
    options : ReadOptions, optional
        How to read and analyse it. Keywords do the same.
    report : str or Path, optional
        A folder for `Evaluation.write_report`. It is checked before the work starts.
    progress : bool, optional
        Whether to show a bar after two seconds. By default only in a terminal or a notebook.
    **keywords
        Any of the `ReadOptions`, such as ``crop=32``, ``seed=1`` or ``factors=["recon", "dose"]``.

    Returns
    -------
    Evaluation
        The figures of merit of each condition, and their differences.

    Raises
    ------
    ValueError
        If the study is faulty or ambiguous. The message names the cause and the remedy.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929.

    Examples
    --------
    >>> import tempfile
    >>> import mtobs_helpers as mt
    >>> from mtobs_helpers.examples import write_example_study
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table = write_example_study(f"{folder}/study")
    ...     study = mt.evaluate(table, channels="laguerre-gauss", channel_count=3)
    >>> study.ranking()
    ['full dose', 'half dose']

    Ratings are used as they are. Here 13 of the 16 pairs are in order, and one is tied.

    >>> import pandas as pd
    >>> ratings = pd.DataFrame({"truth": [0] * 4 + [1] * 4, "score": [1, 2, 3, 5, 3, 4, 6, 7]})
    >>> mt.evaluate(ratings).records()[0]["auc"]["value"]
    0.84375
    """
    options = with_keywords(options, keywords)
    if report is not None:
        claim_report_folder(report, REPORT_FILES, table)
    with showing(progress):
        task, study = _read(table, options)
        results = _measure(task, study)
        analyses = [analysis(results) for analysis in ANALYSES]
        sections: list[Analysis] = [each for each in analyses if each.applies()]
        verb = "evaluate_images" if isinstance(table, Cells) else "evaluate"
        evaluation = Evaluation(results, sections, invocation(table, options, verb))
        if report is not None:
            evaluation.write_report(report)
    return evaluation


def _read(table: Table | Cells | Mapping, options: ReadOptions) -> tuple[Task, Study]:
    """Find the kind of study, and read it."""
    if isinstance(table, Mapping):
        return _read_mapping(table, options)
    if not isinstance(table, Cells):
        require_type(table, (str, PathLike, pd.DataFrame), "the table")
    cells, options = tidy_table(table, options)
    task = next(each for each in TASKS if each.recognises(cells, options))
    task.refuse_unused_options(cells.name, options)
    return task, task.read(cells, options)


def _read_mapping(given: Mapping, options: ReadOptions) -> tuple[Task, Study]:
    """Take ensembles or scores as they are, apart from any observer that the options name."""
    study = study_in_memory(given, options)
    task = SCORES if study.scores else FEATURES
    task.refuse_unused_options("the mapping", options)
    ensembles = {
        name: each.with_observer(named_observer(options, images=False, usual=each.observer))
        for name, each in study.ensembles.items()
    }
    return task, replace(study, ensembles=ensembles)


def _measure(task: Task, study: Study) -> Results:
    """Measure a study, unless its conditions cannot be compared. Any error names the study."""
    try:
        if study.objection:
            raise ValueError(study.objection)
        _refuse_different_subensembles(study)
        if study.options.margin is not None:
            reference_pairs(study)  # a wrong reference is refused before the work starts
            refuse_margin_on_unlike_areas(study)
        return task.measure(study)
    except ValueError as error:
        message = str(error).removeprefix("condition '': ")
        raise ValueError(f"{study.name}: {message}") from None


def _refuse_different_subensembles(study: Study) -> None:
    """Refuse a study in which some condition lacks a sub-ensemble."""
    for name, mix in study.mixes.items():
        if missing := mix.index[mix.isna()].tolist():
            raise ValueError(
                f"condition {name!r} has no sub-ensemble {missing[0]!r}, so its task is not that "
                "of the others; give all conditions the same sub-ensembles, or separate tables"
            )


def read_table(
    path: Table,
    options: ReadOptions | None = None,
    *,
    progress: bool | None = None,
    **keywords: Any,
) -> Study:
    """Read a table of features, scores, answers or image files, without analysing it.

    Parameters
    ----------
    path : str, Path or pandas.DataFrame
        A CSV, TSV or xlsx file, or the table itself. The manual describes its columns.
    options : ReadOptions, optional
        How to read it.
    progress : bool, optional
        Whether to show a bar after two seconds. By default only in a terminal or a notebook.
    **keywords
        Any of the `ReadOptions`.

    Returns
    -------
    Study
        An `Ensemble`, `Scores` or answers for each condition, and where they came from.

    Raises
    ------
    ValueError
        If the table or an image is faulty or ambiguous. The message says where, and what to do.
    """
    with showing(progress):
        return _read(path, with_keywords(options, keywords))[1]


def read_ensemble(path: Table, *, condition: object = None, **options: Any) -> Ensemble:
    """Read one condition of a table of features or of image files.

    Parameters
    ----------
    path : str, Path or pandas.DataFrame
        As in `read_table`.
    condition : str or number, optional
        Which one, if the table has several.
    **options
        Any of the `ReadOptions`.

    Returns
    -------
    Ensemble
        It remembers its observer, so `compare_strategies` gives what `evaluate` does.

    Examples
    --------
    >>> import pandas as pd
    >>> import mtobs_helpers as mt
    >>> table = pd.DataFrame({"truth": [0, 0, 1, 1], "ch1": [0.2, -1.1, 1.3, 0.6]})
    >>> mt.read_ensemble(table)
    Ensemble(images=4, channels=1, subensembles=1, cases=2)
    """
    study = read_table(path, **options)
    names = list(study.ensembles)
    if study.looks:
        raise ValueError("an ensemble holds the features of one place; for a search, use evaluate")
    if not names:
        raise ValueError(f"{study.name} holds scores; use evaluate, or read_table(...).scores")
    if condition is None and len(names) > 1:
        raise ValueError(f"{study.name} has the conditions {names}; choose one with condition=")
    name = names[0] if condition is None else find_label(condition, names, "condition")
    return study.ensembles[name]
