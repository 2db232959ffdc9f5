"""The findings of the SPECT study of Li et al. (2017), and the rows that test each.

To add a row, write a function that returns a `Claim`, take its verdict from `rules`, and list it
in `spect_findings`. Give it a test in which it fails.
"""

from collections.abc import Iterator, Mapping

from ..spect import ISOTOPES, Study
from ..stats.sweep import Sweep
from . import li_defects, li_features, li_strategies
from .claims import Claim, published
from .factorial import factorial_summary
from .li_explanations import explanations
from .measures import covariance_measures
from .rules import has_our_calibration, no_test, settle, without_credit

MAIN_FINDING = "the single template picks a worse setting for Tc"


def spect_findings(study: Study, sweeps: Mapping[str, Sweep]) -> dict[str, list[Claim]]:
    """Test what Li et al. (2017) found in their SPECT study, finding by finding.

    Parameters
    ----------
    study : Study
        The simulation. Where it lacks the setting of one of the paper's figures, the nearest
        that it kept is used.
    sweeps : mapping of str to Sweep
        Under "Tc" and "Tl", the results of `sweep_study` with one seed.

    Returns
    -------
    dict of str to list of Claim
        Each finding, in words, with the rows of the scorecard that test it.
    """
    tc, tl = sweeps["Tc"], sweeps["Tl"]
    findings = {
        MAIN_FINDING: [li_strategies.single_costs(tc), li_strategies.single_iterates_longer(tc)],
        "the other optima agree": [
            li_strategies.optima_agree(tc, "Tc", "averaged"),
            li_strategies.optima_agree(tl, "Tl", "averaged"),
            li_strategies.optima_agree(tl, "Tl", "single"),
            no_test("Fig. 10", "Where the optima lie", "a figure", "we have its caption only"),
        ],
        "the strategies agree along one parameter": [
            li_strategies.ranked_alike(tc, varied="cutoff", where="Fig. 12"),
            li_strategies.ranked_alike(tc, varied="iteration", where="Fig. 13"),
        ],
        "pooled beats averaged, which beats single": _order(study, sweeps),
        "the gaps between the strategies have the printed sizes": [
            li_strategies.mean_gap(tc, "Tc", "single"),
            li_strategies.mean_gap(tl, "Tl", "single"),
            without_credit(li_strategies.mean_gap(tc, "Tc", "averaged"), study),
            li_strategies.mean_gap(tl, "Tl", "averaged"),
            li_strategies.larger_gap_for_tc(tc, tl),
        ],
        "each defect type behaves as in Table VI": _defect_types(study, tc),
        "the features have the shapes of Figs. 4 and 11": _features(study),
        "the covariances differ as much as printed": _covariances(study),
        "the linear discriminant lines up the scores": _scores(study),
    }
    settled = {
        finding: [settle(claim, study.cases) for claim in claims]
        for finding, claims in findings.items()
    }
    return settled | {"Tc's larger gap has the causes that the paper gives": _causes(study)}


def spect_claims(study: Study, sweeps: Mapping[str, Sweep]) -> Iterator[Claim]:
    """List the rows of `spect_findings` one after another.

    Parameters
    ----------
    study, sweeps : Study, and mapping of str to Sweep
        As for `spect_findings`.

    Yields
    ------
    Claim
        One row of the scorecard.
    """
    for claims in spect_findings(study, sweeps).values():
        yield from claims


def _causes(study: Study) -> list[Claim]:
    """These rows come from the book's factorial experiment, which is smaller than the paper's."""
    if has_our_calibration(study):
        return explanations(factorial_summary())
    claim = "Tc's larger gap comes from its activity and its liver"
    return [no_test("section IV.C", claim, "an argument", "our experiment has other physics")]


def _order(study: Study, sweeps: Mapping[str, Sweep]) -> list[Claim]:
    claims = []
    for isotope in ISOTOPES:
        result = sweeps[isotope]
        over_averaged = [
            li_strategies.higher_everywhere(result, isotope, "pooled", "averaged"),
            li_strategies.higher_at_its_best(result, isotope, "pooled", "averaged"),
        ]
        if isotope == "Tc":  # this gap is arithmetic on the per-defect AUCs, which were tuned
            over_averaged = [without_credit(claim, study) for claim in over_averaged]
        claims += [
            *over_averaged,
            li_strategies.higher_everywhere(result, isotope, "averaged", "single"),
            li_strategies.higher_at_its_best(result, isotope, "averaged", "single"),
            li_strategies.higher_at_its_best(result, isotope, "pooled", "single"),
        ]
    return claims


def _has_the_papers_defects(study: Study) -> bool:
    defects = [[each.location, each.extent, each.severity] for each in study.parameters.defects]
    return defects == published()["li"]["defects"]


def _other_defects(where: str, claim: str) -> Claim:
    return no_test(where, claim, "the types of Table I", "this study has other defect types")


def _defect_types(study: Study, tc: Sweep) -> list[Claim]:
    if not _has_the_papers_defects(study):
        return [_other_defects("Table VI", "The AUC of each defect type")]
    return [
        without_credit(li_defects.same_difficulty(tc), study),
        li_defects.no_type_loses(tc),
        li_defects.faint_types_gain_most(tc),
        li_defects.same_marks(tc, "pooled"),
        li_defects.same_marks(tc, "averaged"),
    ]


def _nearest(study: Study, isotope: str, iteration: int, cutoff: float) -> tuple[int, float]:
    """Return the kept setting that is nearest to that of one of the paper's figures."""
    kept = study.settings(isotope)
    return min(kept, key=lambda each: (abs(each[0] - iteration), abs(each[1] - cutoff)))


def _features(study: Study) -> list[Claim]:
    tc, tl = (study.ensemble(name, *_nearest(study, name, 5, 0.1)) for name in ISOTOPES)
    claims = [li_features.several_humps(tc), li_features.normal_within_a_type(tc)]
    if not _has_the_papers_defects(study):
        return [*claims, _other_defects("Fig. 11", "The shift between types 1 and 2")]
    return [*claims, li_features.tc_shifts_more(tc, tl)]


def _covariances(study: Study) -> list[Claim]:
    claims = []
    for isotope in ISOTOPES:
        measure = covariance_measures(study, isotope)
        claims += li_features.covariances_differ_as_much(measure, study.cases, isotope)
    return claims


def _scores(study: Study) -> list[Claim]:
    early = study.ensemble("Tc", *_nearest(study, "Tc", 1, 0.1))
    return [li_features.hotelling_scores_cross_apart(early), li_features.ld_scores_line_up(early)]
