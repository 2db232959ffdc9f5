"""Score every image with an observer that never saw its case."""

from copy import copy
from typing import Literal

import numpy as np

from ..design import require_cases_per_cell
from ..ensemble import Ensemble
from ..progress import showing
from ..scores import Scores
from ..validation import Floats, Seed, require_type
from .interface import Observer, Scorer, check_observer
from .linear import LinearDiscriminant
from .linear_scorers import hotelling_scores
from .templates import check_sharing

#: Up to this many cases, an observer that must be refitted has one case out at a time.
MOST_CASES_ONE_OUT = 500
#: Its number of folds beyond that.
USUAL_FOLDS = 20


def choose_observer(
    ensemble: Ensemble, observer: Observer | None, prewhiten: bool = True, sharing: float = 0.0
) -> Observer:
    """Return the given observer, or else the ensemble's own, or else the linear discriminant.

    `prewhiten` and `sharing` are settings of the linear discriminant. If that is the ensemble's
    own observer, it keeps its other settings, such as its internal noise.
    """
    require_type(ensemble, Ensemble, "ensemble")
    check_sharing(sharing)
    settings: dict[str, float] = {} if prewhiten else {"prewhiten": False}
    if sharing:
        settings["sharing"] = sharing
    asked = ", ".join(f"{name}={value}" for name, value in settings.items())
    if observer is not None and settings:
        raise ValueError(f"{asked} chooses an observer; give that or observer=, not both")
    if observer is None:
        observer = ensemble.observer
    if observer is None:
        return LinearDiscriminant(prewhiten, sharing=sharing)
    check_observer(observer)
    if isinstance(observer, LinearDiscriminant):
        return copy(observer).set_params(**settings) if settings else observer
    if any(getattr(observer, name, None) != value for name, value in settings.items()):
        raise ValueError(
            f"these features were made for {type(observer).__name__}, to which {asked} does not "
            f"apply; leave that out, or give observer=mt.LinearDiscriminant({asked})"
        )
    return observer


def usual_folds(ensemble: Ensemble) -> int:
    """Return the number of folds in which an observer is refitted by default."""
    cases = len(ensemble.case_labels)
    return cases if cases <= MOST_CASES_ONE_OUT else USUAL_FOLDS


def has_fast_path(observer: Observer) -> bool:
    """Say whether an observer can hold out every case without being refitted."""
    # A subclass may train in another way, so it does not inherit the short cut.
    return "_scorer" in vars(type(observer))


def make_scorer(
    ensemble: Ensemble, observer: Observer, *, single: bool, folds: int | None, rng: Seed
) -> Scorer:
    """Prepare to hold out and score: by the observer's own fast path, or by the fold loop."""
    require_cases_per_cell(ensemble, 2, "holding a case out")
    if folds is None and has_fast_path(observer):
        return observer._scorer(ensemble, single)  # type: ignore[attr-defined]
    from .classifiers import refuse_hidden_settings, seeded  # these load scikit-learn
    from .folds import FoldScorer, case_folds, make_splits

    fold = case_folds(ensemble, usual_folds(ensemble) if folds is None else folds, rng)
    refuse_hidden_settings(observer)
    observer = seeded(observer, rng)
    return FoldScorer(ensemble, observer, make_splits(ensemble, observer, fold, single=single))


@showing(None)
def score_ensemble(
    ensemble: Ensemble,
    observer: Observer | None = None,
    *,
    single: bool = False,
    folds: int | None = None,
    rng: Seed = 0,
) -> Scores:
    """Score every image with an observer that was trained without the image's case.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    observer : classifier, optional
        Anything with scikit-learn's `fit` and `decision_function` or `predict_proba`. It is
        copied, never changed. By default the ensemble's own, or the linear discriminant. Its
        training gives each sub-ensemble one weight in both classes, through `sample_weight` or
        else by repeating images.
    single : bool, default False
        Train one observer on all images instead of one on each sub-ensemble.
    folds : int, optional
        Hold the cases out in this many groups. By default they are held out one at a time; an
        observer that has to be refitted gets 20 groups if there are over 500 cases.
    rng : int or numpy.random.Generator, default 0
        Deals the cases into groups, and seeds a classifier whose `random_state` is None.

    Returns
    -------
    Scores
        In the order of the ensemble's rows, with their labels and the SD of any internal noise.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> from sklearn.linear_model import LogisticRegression
    >>> mt.score_ensemble(mt.ring_mixture().sample(20), LogisticRegression())
    Scores(images=120, subensembles=3, cases=20)
    """
    observer = choose_observer(ensemble, observer)
    scorer = make_scorer(ensemble, observer, single=single, folds=folds, rng=rng)
    held_out = scorer.score(np.ones(len(ensemble.case_labels)))
    return Scores.of(ensemble, held_out.values, noise=held_out.noise)


def held_out_scores(
    ensemble: Ensemble,
    *,
    observer: Observer | None = None,
    single: bool = False,
    statistic: Literal["ld", "hotelling"] = "ld",
    prewhiten: bool = True,
    sharing: float = 0.0,
    folds: int | None = None,
    rng: Seed = 0,
) -> Floats:
    """Return the values of `score_ensemble` as a plain array.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    observer : classifier, optional
        As in `score_ensemble`.
    single : bool, default False
        Train one observer on all images instead of one on each sub-ensemble.
    statistic : {"ld", "hotelling"}, default "ld"
        "hotelling" leaves out the linear discriminant's constant. Those scores depend on the
        features' origin, and are for study only.
    prewhiten : bool, default True
        False is short for ``observer=LinearDiscriminant(prewhiten=False)``, whose template is the
        difference of the training means.
    sharing : float, default 0
        Short for ``observer=LinearDiscriminant(sharing=sharing)``.
    folds : int, optional
        As in `score_ensemble`.
    rng : int or numpy.random.Generator, default 0
        As in `score_ensemble`.

    Returns
    -------
    ndarray, shape (images,)
        Each row's score, from an observer trained without that row's case. Internal noise is
        not in it: `score_ensemble` gives its SD.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> ensemble = mt.ring_mixture().sample(200)
    >>> round(mt.roc_curve(mt.held_out_scores(ensemble), ensemble.truth).area, 3)
    0.855
    """
    chosen = choose_observer(ensemble, observer, prewhiten, sharing)
    if statistic not in ("ld", "hotelling"):
        raise ValueError(f"statistic must be 'ld' or 'hotelling', not {statistic!r}")
    if statistic == "ld":
        scorer = make_scorer(ensemble, chosen, single=single, folds=folds, rng=rng)
        return scorer.score(np.ones(len(ensemble.case_labels))).values
    if observer is not None or folds is not None or sharing:
        raise ValueError(
            "Hotelling scores are the default observer's; leave out observer, sharing and folds"
        )
    require_cases_per_cell(ensemble, 2, "holding a case out")
    return hotelling_scores(ensemble, single=single, prewhiten=prewhiten)
