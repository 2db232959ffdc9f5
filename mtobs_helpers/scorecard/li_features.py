"""What Li et al. (2017) found in their channel outputs and scores. Each function is one row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import stats

from ..ensemble import Ensemble
from ..metrics.estimate import Estimate
from ..observers.heldout import held_out_scores
from ..observers.templates import fit_templates
from ..validation import Floats, Mask
from . import measures
from .claims import Claim, Verdict, brief, published
from .rules import all_of, inside


def _by_case(ensemble: Ensemble, statistic: Callable[[Ensemble], float]) -> Estimate:
    """Estimate a statistic of an ensemble, with the jackknife's interval over its cases."""

    def of_cases(kept: Mask) -> float:
        return statistic(ensemble.select(kept[ensemble.case_index]))

    return measures.jackknife(of_cases, len(ensemble.case_labels))


def _not_below(estimate: Estimate, floor: float = 0.0) -> Estimate:
    """Cut an interval off at the least value that its statistic can take."""
    return replace(estimate, low=max(estimate.low, floor))


def several_humps(ensemble: Ensemble) -> Claim:
    """Test that channel 1 is multimodal over all defect types together."""
    depth = _by_case(ensemble, lambda sample: measures.valley_depth(sample.features[:, 0]))
    return Claim(
        where="Fig. 4, left",
        claim="Channel 1 has several humps",
        paper="multimodal",
        ours=f"valley {brief(_not_below(depth), 2)}",
        verdict=inside(depth, low=0.2),
        rule="The depth of the valley between the humps has its whole interval above 0.2.",
    )


def normal_within_a_type(ensemble: Ensemble) -> Claim:
    """Test that channel 1 is near normal within the first defect type."""

    def worst_moment(sample: Ensemble) -> float:
        type_1 = sample.subensemble_index == 0
        classes = [sample.features[type_1 & (sample.truth == truth), 0] for truth in (0, 1)]
        return np.abs([stats.skew(classes, axis=1), stats.kurtosis(classes, axis=1)]).max()

    worst = _by_case(ensemble, worst_moment)
    return Claim(
        where="Fig. 4, right",
        claim="Channel 1 is near normal in type 1",
        paper="near normal",
        ours=f"departure {brief(_not_below(worst), 2)}",
        verdict=inside(worst, high=1),
        rule=(
            "The largest absolute skewness or excess kurtosis of the two classes has its whole "
            "interval below 1."
        ),
    )


def tc_shifts_more(tc: Ensemble, tl: Ensemble) -> Claim:
    """Test that channel 4 differs more between the two places for Tc than for Tl."""

    def shift(ensemble: Ensemble, kept: Mask) -> float:
        sample = ensemble.select(kept[ensemble.case_index])
        type_1, type_2 = (sample.features[sample.subensemble_index == j, 3] for j in (0, 1))
        return abs(type_1.mean() - type_2.mean())

    excess = measures.jackknife(lambda kept: shift(tc, kept) - shift(tl, kept), len(tc.case_labels))
    return Claim(
        where="Fig. 11",
        claim="Channel 4 shifts more between types 1 and 2 for Tc than for Tl",
        paper="more",
        ours=f"by {brief(excess, 1)}",
        verdict=inside(excess, low=0),
        rule="The shift for Tc minus that for Tl has its whole interval above zero.",
    )


def covariances_differ_as_much(
    measure: Callable[[Mask], dict[str, Floats]], cases: int, isotope: str
) -> list[Claim]:
    """Test the mean CMD and determinant ratio, given the result of `covariance_measures`.

    Sampling noise raises both, so a smaller study than the paper's decides nothing.
    """
    paper = published()["li"]

    def row(where: str, title: str, name: str, ideal: float) -> Claim:
        theirs = paper[name][isotope][0]
        ours = measures.jackknife(lambda kept: measure(kept)[name].mean(), cases)
        departure = theirs - ideal
        outcome = inside(ours, low=ideal + departure / 2, high=ideal + 2 * departure)
        return Claim(
            where=where,
            claim=f"Mean {title}, {isotope}",
            paper=f"{theirs:g}",
            ours=brief(_not_below(ours, ideal)),
            verdict=outcome if cases >= paper["cases"] else Verdict.UNTESTABLE,
            rule=(
                "The distance from the value for equal covariances has its whole interval within "
                "a factor of two of the paper's, in a study of the paper's size."
            ),
        )

    return [
        row("Table II", "CMD", "cmd", ideal=0),
        row("Table III", "determinant ratio", "determinant_ratio", ideal=1),
    ]


def shuffled_types(ensemble: Ensemble) -> Ensemble:
    """Deal out each case's sub-ensemble labels at random: a partition that means nothing."""
    labels = np.tile(ensemble.subensemble_labels, (len(ensemble.case_labels), 1))
    shuffled = np.random.default_rng(0).permuted(labels, axis=1)
    return ensemble.with_subensembles(shuffled[ensemble.case_index, ensemble.subensemble_index])


def hotelling_scores_cross_apart(ensemble: Ensemble) -> Claim:
    """Test that the types' Hotelling scores cross at different places.

    Noise in the templates scatters those places too, so a random partition is the control.
    """
    control = shuffled_types(ensemble)

    def range_in_sds(whole: Ensemble, kept: Mask) -> float:
        sample = whole.select(kept[whole.case_index])
        table = measures.crossing_points(held_out_scores(sample, statistic="hotelling"), sample)
        return np.ptp(table["crossing"]) / table["sd"].mean()

    def beyond_chance(kept: Mask) -> float:
        return range_in_sds(ensemble, kept) - range_in_sds(control, kept)

    excess = measures.jackknife(beyond_chance, len(ensemble.case_labels))
    return Claim(
        where="Fig. 7",
        claim="The types' Hotelling scores cross at different places",
        paper="different ranges",
        ours=f"{brief(excess, 1)} SD beyond chance",
        verdict=inside(excess, low=1),
        rule=(
            "The range of the crossing points, less that of a random partition, has its whole "
            "interval above one standard deviation (SD) of the scores."
        ),
    )


def _borrowed_scores(ensemble: Ensemble) -> Floats:
    """Score each sub-ensemble with the linear discriminant of the next one."""
    every = np.array([each.discriminant(ensemble.features) for each in fit_templates(ensemble)])
    return every[(ensemble.subensemble_index + 1) % len(every), np.arange(len(ensemble))]


def ld_scores_line_up(ensemble: Ensemble) -> Claim:
    """Test that each type's own linear discriminant brings its crossing point to zero.

    The parts of a random partition cross at zero as well, but they do so with each other's
    templates too. So borrowed templates are the control, and they must fail.
    """

    def farthest_in_sds(score: Callable[[Ensemble], Floats]) -> Estimate:
        def statistic(sample: Ensemble) -> float:
            table = measures.crossing_points(score(sample), sample)
            return (table["crossing"].abs() / table["sd"]).max()

        return _not_below(_by_case(ensemble, statistic))

    own, borrowed = farthest_in_sds(held_out_scores), farthest_in_sds(_borrowed_scores)
    return Claim(
        where="Fig. 8",
        claim="The types' own LD scores cross near zero",
        paper="about 0",
        ours=f"within {brief(own, 2)} SD; the control {brief(borrowed, 1)}",
        verdict=all_of(inside(own, high=0.25), inside(borrowed, low=0.25)),
        rule=(
            "The farthest crossing point has its whole interval within 0.25 SD of zero. In a "
            "control, which gives each type another's template, its whole interval is beyond that."
        ),
    )
