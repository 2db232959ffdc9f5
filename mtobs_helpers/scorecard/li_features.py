"""What Li et al. (2017) found in their channel outputs and scores. Each function is one row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import stats

from ..ensemble import Ensemble
from ..metrics.estimate import Estimate
from ..observers.heldout import held_out_scores
from ..observers.templates import fit_templates
from ..stats.grouped_jackknife import jackknife
from ..validation import Floats, Mask
from . import measures
from .claims import Claim, Verdict, brief, published
from .rules import (
    CLEAR_VALLEY,
    all_of,
    clear_valley,
    decide,
    exceeds_in_words,
    inside,
    inside_in_words,
)

#: Each measure of Tables II and III: its table, its name, and its value for equal covariances.
_MEASURES = {
    "cmd": ("Table II", "CMD", 0),
    "determinant_ratio": ("Table III", "determinant ratio", 1),
}


def several_humps(ensemble: Ensemble) -> Claim:
    """Test that channel 1 is multimodal over all defect types together."""
    depth = measures.valley(ensemble)
    return Claim(
        where="Fig. 4, left",
        claim="Over all defect types, channel 1 has several humps",
        paper="multimodal",
        ours=f"valley {brief(depth, 2)}",
        verdict=clear_valley(depth),
        rule=f"The valley between the humps is clear: its depth is over {CLEAR_VALLEY}, as in "
        "chapter 8, and its interval leaves out zero.",
        reason=f"The valley's depth is {brief(depth, 2)}, {exceeds_in_words(depth, CLEAR_VALLEY)}.",
    )


def normal_within_a_type(ensemble: Ensemble) -> Claim:
    """Test that channel 1 is near normal within the first defect type."""

    def worst_moment(sample: Ensemble) -> float:
        type_1 = sample.subensemble_index == 0
        classes = [sample.features[type_1 & (sample.truth == truth), 0] for truth in (0, 1)]
        return np.abs([stats.skew(classes, axis=1), stats.kurtosis(classes, axis=1)]).max()

    worst = measures.jackknife_of(ensemble, worst_moment)
    return Claim(
        where="Fig. 4, right",
        claim="Within type 1, channel 1 is near normal",
        paper="near normal",
        ours=f"departure {brief(worst, 2)}",
        verdict=inside(worst, high=1),
        rule="The largest absolute skewness or excess kurtosis of the two classes has its whole "
        "interval below 1.",
        reason=f"The largest skewness or excess kurtosis has a size of {brief(worst, 2)}, "
        f"{inside_in_words(worst, 1)}.",
    )


def tc_shifts_more(tc: Ensemble, tl: Ensemble) -> Claim:
    """Test that channel 4 differs more between the two places for Tc than for Tl."""

    def shift(ensemble: Ensemble, kept: Mask) -> float:
        sample = ensemble.select(kept[ensemble.case_index])
        type_1, type_2 = (sample.features[sample.subensemble_index == j, 3] for j in (0, 1))
        return abs(type_1.mean() - type_2.mean())

    excess = jackknife(lambda kept: shift(tc, kept) - shift(tl, kept), len(tc.case_labels))
    return Claim(
        where="Fig. 11",
        claim="Channel 4 shifts more between types 1 and 2 for Tc than for Tl",
        paper="more",
        ours=f"by {brief(excess, 1)}",
        verdict=inside(excess, low=0),
        rule="Channel 4's shift for Tc, less that for Tl, has its whole interval above zero.",
        reason=f"Tc's shift minus Tl's is {brief(excess, 1)}, {inside_in_words(excess, 0)}.",
    )


def covariance_claims(
    measure: Callable[[Mask], dict[str, Floats]], cases: int, isotope: str
) -> list[Claim]:
    """Test the mean CMD and determinant ratio, given the result of `covariance_measures`.

    Sampling noise raises both, so a smaller study than the paper's decides nothing.
    """

    def mean(name: str) -> Estimate:
        estimate = jackknife(lambda kept: measure(kept)[name].mean(), cases)
        return replace(estimate, low=max(estimate.low, _MEASURES[name][2]))

    means = {name: mean(name) for name in _MEASURES}
    claims = [_nearly_equal(means, isotope)]
    claims += [_as_printed(name, ours, isotope) for name, ours in means.items()]
    if cases >= published()["li"]["cases"]:
        return claims
    why = "Sampling noise raises such measures, and this study is smaller than the paper's."
    return [
        replace(each, verdict=Verdict.UNTESTABLE, reason=f"We find {each.ours}. {why}")
        for each in claims
    ]


def _nearly_equal(means: dict[str, Estimate], isotope: str) -> Claim:
    """Judge whether the covariances are within the paper's own limits."""
    limits = {name: published()["li"][f"sufficient_{name}"] for name in means}
    paper = "a CMD of {:g} and a determinant ratio of {:g}".format(*limits.values())
    ours = "a CMD of {} and a determinant ratio of {}".format(*map(brief, means.values()))
    outcome = all_of(
        *(decide(means[name].value <= top, means[name].low > top) for name, top in limits.items())
    )
    return Claim(
        where="Sections III.C and V",
        claim=f"For {isotope}, the two classes have nearly equal covariances",
        paper=paper,
        ours=ours,
        verdict=outcome,
        rule=f"The means over all types and settings are within the paper's criterion: {paper}.",
        reason="On average we find {}, where the paper allows {:g} and {:g}.".format(
            ours, *limits.values()
        ),
    )


def _as_printed(name: str, ours: Estimate, isotope: str) -> Claim:
    """Judge whether a measure of unequal covariances is near the paper's value."""
    where, title, ideal = _MEASURES[name]
    theirs = published()["li"][name][isotope][0]
    low, high = ideal + (theirs - ideal) / 2, ideal + 2 * (theirs - ideal)
    outcome = inside(ours, low, high)
    side = {Verdict.REPRODUCED: "inside", Verdict.NOT_REPRODUCED: "outside"}
    return Claim(
        where=where,
        claim=f"For {isotope}, the mean {title} is about {theirs:g}",
        paper=f"{theirs:g}",
        ours=brief(ours),
        verdict=outcome,
        rule="The distance from the value for equal covariances has its whole interval within a "
        "factor of two of the paper's, in a study of the paper's size.",
        reason=f"Ours is {brief(ours)}, {side.get(outcome, 'on the edge of')} {low:.3f} to "
        f"{high:.3f}, which is from half to twice the paper's distance from {ideal}.",
    )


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

    excess = jackknife(beyond_chance, len(ensemble.case_labels))
    return Claim(
        where="Fig. 7",
        claim="The defect types' Hotelling scores cross at different places",
        paper="different ranges",
        ours=f"{brief(excess, 1)} SD beyond chance",
        verdict=inside(excess, low=1),
        rule="The range of the crossing points, less that of a random partition, has its whole "
        "interval above one standard deviation (SD) of the scores.",
        reason=f"The crossing points spread {brief(excess, 1)} standard deviations farther than by "
        f"chance, {inside_in_words(excess, 1)}.",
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

        return measures.jackknife_of(ensemble, statistic)

    own, borrowed = farthest_in_sds(held_out_scores), farthest_in_sds(_borrowed_scores)
    return Claim(
        where="Fig. 8",
        claim="Each defect type's own LD scores cross near zero",
        paper="about 0",
        ours=f"within {brief(own, 2)} SD; the control {brief(borrowed, 1)}",
        verdict=all_of(inside(own, high=0.25), inside(borrowed, low=0.25)),
        rule="The farthest crossing point has its whole interval within 0.25 SD of zero. In a "
        "control, which gives each type another's template, its whole interval is beyond that.",
        reason=f"The farthest is {brief(own, 2)} standard deviations away, "
        f"{inside_in_words(own, 0.25)}. With the wrong templates it is {brief(borrowed, 1)}.",
    )
