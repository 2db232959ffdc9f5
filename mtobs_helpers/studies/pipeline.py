"""A user's study from end to end: read the table, run the observer, compare the conditions."""

from pathlib import Path
from typing import Any

from ..design import Design
from ..ensemble import Ensemble
from ..io.design import describe_group
from ..observers.heldout import score_ensemble
from ..observers.known_signal import KnownSignalObserver
from ..observers.linear import LinearDiscriminant
from ..report.files import claim_report_folder
from ..scores import Scores
from ..stats.localization import compare_lroc
from ..stats.sweep import sweep
from ..stats.trained.law import NotApplicableError
from ..stats.trained.result import FullyTrained, fully_trained
from ..validation import finite_array, whole_number
from .answer import guessed_signs
from .evaluation import Evaluation
from .options import ReadOptions, with_keywords
from .readers.evaluation import ReaderEvaluation, evaluate_readers
from .readers.kinds import kind_of_study
from .results import Results
from .study import Reading, Table, interpret, table_cells
from .table.contents import refuse_scores_as_features
from .tasks.search import search_results

#: An AUC whose interval would still end below 0.5 at this many times its width is reversed.
_CLEARLY = 1.7


def evaluate(
    table: Table,
    options: ReadOptions | None = None,
    *,
    internal_noise: float = 0.0,
    sharing: float = 0.0,
    seed: int = 0,
    report: str | Path | None = None,
    progress: bool = False,
    **keywords: Any,
) -> Evaluation | ReaderEvaluation:
    """Analyse a study that a table describes, as ``mtobs evaluate`` does.

    Parameters
    ----------
    table : str, Path or pandas.DataFrame
        A row for each image, stack or volume, with a column "truth" and with features, a score or
        the name of an image file. The manual describes the columns.
    options : ReadOptions, optional
        How to read it. Keywords do the same.
    internal_noise : float, default 0
        The observer's own noise, in units of each feature's signal-absent variance.
    sharing : float, default 0
        How far each sub-ensemble's covariance is moved towards that of all, from 0 to 1.
    seed : int, default 0
        Seeds the resamples behind the held-out intervals. No AUC depends on it.
    report : str or Path, optional
        A folder for `Evaluation.write_report`. It is checked before the work starts.
    progress : bool, default False
        Show progress bars.
    **keywords
        Any of the `ReadOptions`, such as ``crop=32`` or ``factors=["recon", "dose"]``.

    Returns
    -------
    Evaluation or ReaderEvaluation
        The AUCs of each condition and their differences. The second is for several readers'
        ratings, forced choices and three classes.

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
    options, seed = with_keywords(options, keywords), whole_number(seed, "seed", 0)
    internal_noise = float(finite_array(internal_noise, "internal_noise", 0))
    sharing = float(finite_array(sharing, "sharing", 0))
    if internal_noise < 0 or not 0 <= sharing <= 1:
        raise ValueError("the internal noise cannot be negative, and sharing must be from 0 to 1")
    if options.search is not None and (internal_noise or sharing):
        raise ValueError("the observer who searches has no internal noise or sharing; leave it out")
    if report is not None:
        claim_report_folder(report, table)
    cells = table_cells(table, options)
    if kind := kind_of_study(cells, options):
        if internal_noise or sharing:
            raise ValueError("answers are used as they are; leave out internal noise and sharing")
        readers = evaluate_readers(cells, options, kind)
        if report is not None:
            readers.write_report(report)
        return readers
    reading = interpret(cells, options, progress)
    if reading.objection:
        raise ValueError(f"{reading.name}: {reading.objection}")
    if reading.kind == "features" and not options.train and isinstance(options.observer, str):
        for ensemble in reading.ensembles.values():
            refuse_scores_as_features(reading.name, ensemble, reading.features)
    try:
        _refuse_different_subensembles(reading.designs)
        ensembles = _with_settings(reading, internal_noise, sharing)
        if options.search is None or options.known_signal:
            aucs = _estimate(reading, ensembles, seed, progress)
            _refuse_the_wrong_sign(reading, aucs)
        if options.search is not None:
            aucs = search_results(reading, seed, progress)
    except ValueError as error:
        message = str(error).removeprefix("condition '': ")
        raise ValueError(f"{reading.name}: {message}") from None
    evaluation = Evaluation(reading, ensembles, aucs, internal_noise, sharing, seed)
    if report is not None:
        evaluation.write_report(report)
    return evaluation


def _refuse_different_subensembles(designs: dict[str, Design]) -> None:
    labels = {name: set(design.subensemble_labels.tolist()) for name, design in designs.items()}
    everywhere = set().union(*labels.values())
    for name, own in labels.items():
        if missing := everywhere - own:
            raise ValueError(
                f"condition {name!r} has no sub-ensemble {min(missing)!r}, so its task is not that "
                "of the others; give all conditions the same sub-ensembles, or separate tables"
            )


def _with_settings(reading: Reading, internal_noise: float, sharing: float) -> dict[str, Ensemble]:
    """Return the ensembles, whose observer has the internal noise and the sharing."""
    if not internal_noise and not sharing:
        return reading.ensembles
    if reading.scores:
        raise ValueError("scores are used as they are; leave out the internal noise and sharing")
    observer = next(iter(reading.ensembles.values())).observer or LinearDiscriminant()
    if type(observer) is LinearDiscriminant:
        observer = LinearDiscriminant(
            observer.prewhiten,
            sharing=sharing or observer.sharing,
            internal_noise=internal_noise or observer.internal_noise,
        )
    elif type(observer) is KnownSignalObserver and not sharing:
        observer = KnownSignalObserver(internal_noise)
    else:
        option = "sharing" if sharing else "internal noise"
        raise ValueError(f"this observer has no {option}; leave it out, or use the observer 'ld'")
    return {name: each.with_observer(observer) for name, each in reading.ensembles.items()}


def _estimate(
    reading: Reading, ensembles: dict[str, Ensemble], seed: int, progress: bool
) -> Results:
    fixed = reading.scores or _known_signal_scores(ensembles)
    held_out = sweep(fixed or ensembles, names=["condition"], rng=seed, progress=progress)
    trained: dict[str, FullyTrained] = {}
    why_not = {}
    for name, ensemble in {} if fixed else ensembles.items():
        try:
            trained[name] = fully_trained(ensemble)
        except NotApplicableError as error:
            why_not[name] = str(error)
    return Results(
        designs=reading.designs,
        conditions=reading.conditions,
        sweep=held_out,
        trained=trained,
        why_not_trained=why_not,
        scored=bool(reading.scores),
        untrained=bool(fixed),
        lroc={k: compare_lroc(s) for k, s in reading.scores.items() if s.localized is not None},
    )


def _known_signal_scores(ensembles: dict[str, Ensemble]) -> dict[str, Scores]:
    """An observer who learns nothing has fixed scores, whose intervals need no resampling."""
    return {
        name: score_ensemble(ensemble)
        for name, ensemble in ensembles.items()
        if isinstance(ensemble.observer, KnownSignalObserver)
    }


def _refuse_the_wrong_sign(reading: Reading, aucs: Results) -> None:
    for group, sign, opposite, auc in guessed_signs(reading, aucs):
        if auc.value + _CLEARLY * (auc.high - auc.value) < 0.5 and auc.value < 0.45:
            raise ValueError(
                f"in {describe_group(*group)}, a {sign} disc gives an AUC of {auc.value:.2f}, so "
                f"the signal seems to be {opposite}; give --signal {opposite}, or say 'dark' or "
                "'bright' for each sub-ensemble in a column 'signal'"
            )
