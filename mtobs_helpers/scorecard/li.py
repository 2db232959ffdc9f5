"""The findings of the SPECT study of Li et al. (2017), and the rows that test each.

To add a row, write a function that returns a `Claim`, take its verdict from `rules`, and list it
in `judge_study`. Give it a test in which it fails.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..spect import ISOTOPES, Study
from ..stats.sweep import Sweep
from . import li_defects, li_features, li_strategies
from .calibration import GOALS, without_credit
from .claims import Claim, Verdict, no_test, published
from .cost import FEWEST_TO_HALVE, held_out_cost
from .factorial import factorial_summary
from .li_explanations import explanations
from .measures import covariance_measures

MAIN_FINDING = "the single template picks a worse setting for Tc"
TL_FINDING = "apart from single for Tc, the strategies choose alike"
_CAUSES = "pooled's larger lead for Tc has the causes that the paper gives"


def judge_study(
    study: Study, sweeps: Mapping[str, Sweep], *, seed: int = 0
) -> dict[str, list[Claim]]:
    """Test what Li et al. (2017) found in their SPECT study, finding by finding.

    Parameters
    ----------
    study : spect.Study
        The simulation. Where it lacks the setting of one of the paper's figures, the nearest
        that it kept is used.
    sweeps : mapping of str to Sweep
        Under "Tc" and "Tl", the results of `sweep_study` with one seed.
    seed : int, default 0
        As in `held_out_cost`.

    Returns
    -------
    dict of str to list of Claim
        Each finding, in words, with the rows of the scorecard that test it. The main one is first.
    """
    tc, tl = sweeps["Tc"], sweeps["Tl"]
    return {
        MAIN_FINDING: _main_finding(study, seed),
        "the single template wants more iterations and a lower cutoff": [
            li_strategies.single_wants(tc, "iteration"),
            li_strategies.single_wants(tc, "cutoff"),
        ],
        TL_FINDING: [
            li_strategies.single_costs_little(held_out_cost(study, "Tl", seed=seed)),
            _allow_for_luck(li_strategies.optima_agree(tl, "Tl", "single"), study),
            _allow_for_luck(li_strategies.optima_agree(tl, "Tl", "averaged"), study),
            _allow_for_luck(li_strategies.optima_agree(tc, "Tc", "averaged"), study),
            no_test("Fig. 10", "The optima lie as drawn", "a figure", "we lack the figure itself"),
        ],
        "the strategies agree along one parameter": [
            li_strategies.ranked_alike(tc, varied="cutoff", where="Fig. 12"),
            li_strategies.ranked_alike(tc, varied="iteration", where="Fig. 13"),
        ],
        "pooled beats averaged, which beats single": _order(study, sweeps),
        "pooled's leads have the printed sizes": [
            li_strategies.mean_lead(tc, "Tc", "single"),
            li_strategies.mean_lead(tl, "Tl", "single"),
            without_credit(li_strategies.mean_lead(tc, "Tc", "averaged"), study),
            li_strategies.mean_lead(tl, "Tl", "averaged"),
            li_strategies.larger_lead_for_tc(tc, tl),
        ],
        "each defect type behaves as in Table VI": _defect_types(study, tc),
        "the features have the shapes of Figs. 4 and 11": _features(study),
        "the two classes' covariances are as alike as printed": _covariances(study),
        "the linear discriminant lines up the scores": _scores(study),
        _CAUSES: _causes(study),
    }


def spect_findings(study: Study, sweeps: Mapping[str, Sweep]) -> dict[str, list[Claim]]:
    """Run `judge_study` for a program that knows four verdicts, as release 0.2.0's notebook does.

    Parameters
    ----------
    study, sweeps : spect.Study, and mapping of str to Sweep
        As for `judge_study`.

    Returns
    -------
    dict of str to list of Claim
        The same rows, without "too close to call". An undecided test is "not reproduced" if it had
        as many cases as the paper, and otherwise "cannot be tested here".
    """

    def settled(claim: Claim, full_size: bool) -> Claim:
        if claim.rule and claim.verdict in (Verdict.TOO_CLOSE, Verdict.UNTESTABLE):
            verdict = Verdict.NOT_REPRODUCED if full_size else Verdict.UNTESTABLE
            return replace(claim, verdict=verdict)
        return claim

    return {
        finding: [settled(claim, _is_full_size(study) and finding != _CAUSES) for claim in claims]
        for finding, claims in judge_study(study, sweeps).items()
    }


def spect_claims(study: Study, sweeps: Mapping[str, Sweep]) -> Iterator[Claim]:
    """List the rows of `spect_findings` one after another.

    Parameters
    ----------
    study, sweeps : spect.Study, and mapping of str to Sweep
        As for `judge_study`.

    Yields
    ------
    Claim
        One row of the scorecard.
    """
    for claims in spect_findings(study, sweeps).values():
        yield from claims


def _is_full_size(study: Study) -> bool:
    """Say whether a study has as many cases as the paper's."""
    return bool(study.cases >= published()["li"]["cases"])


def _allow_for_luck(claim: Claim, study: Study) -> Claim:
    """Keep a small study from ruling out a claim whose test takes the best settings as given."""
    if claim.verdict != Verdict.NOT_REPRODUCED or _is_full_size(study):
        return claim
    why = "But with fewer cases than the paper, the best settings are partly luck."
    return replace(claim, verdict=Verdict.TOO_CLOSE, reason=f"{claim.reason} {why}")


def _main_finding(study: Study, seed: int) -> list[Claim]:
    """Judge the cost of the single template's setting, with draws and with anatomies as cases."""
    cost = held_out_cost(study, "Tc", seed=seed)
    by_draw = li_strategies.single_costs(cost, "draws")
    if study.dataset.sizes["anatomy"] < FEWEST_TO_HALVE:
        claim = by_draw.claim.replace("draws", "anatomies")
        why = f"this study has fewer than {FEWEST_TO_HALVE} anatomies"
        return [by_draw, no_test(by_draw.where, claim, by_draw.paper, why)]
    if study.dataset.sizes["uptake"] > 1:  # otherwise the draws are the anatomies
        cost = held_out_cost(study, "Tc", case="anatomy", seed=seed)
    return [by_draw, li_strategies.single_costs(cost, "anatomies")]


def _causes(study: Study) -> list[Claim]:
    """Test the paper's explanations by the factorial experiment, if it has this study's physics."""
    if study.population == "clinical":
        return explanations(factorial_summary())
    claim = "Pooled's larger lead for Tc comes from its activity and its liver"
    why = "our experiment on this used the clinical population, so its scorecard has the test"
    return [no_test("Section IV.C", claim, "an argument", why)]


def _order(study: Study, sweeps: Mapping[str, Sweep]) -> list[Claim]:
    """Judge the claims on which strategy has the higher AUC."""
    claims = []
    for isotope in ISOTOPES:
        result = sweeps[isotope]
        over_averaged = [
            li_strategies.higher_everywhere(result, isotope, "pooled", "averaged"),
            li_strategies.higher_at_its_best(result, isotope, "pooled", "averaged"),
        ]
        if isotope == "Tc":  # this lead is arithmetic on the per-defect AUCs, which were tuned
            over_averaged = [without_credit(claim, study) for claim in over_averaged]
        claims += [
            *over_averaged,
            li_strategies.higher_everywhere(result, isotope, "averaged", "single"),
            li_strategies.higher_at_its_best(result, isotope, "averaged", "single"),
            li_strategies.higher_at_its_best(result, isotope, "pooled", "single"),
        ]
    return claims


def _has_the_papers_defects(study: Study) -> bool:
    """Say whether a study's defect types are those of Table I."""
    defects = [[each.location, each.extent, each.severity] for each in study.parameters.defects]
    return defects == published()["li"]["defects"]


def _other_defects(where: str, claim: str) -> Claim:
    """Return the row for a claim that needs the paper's defect types."""
    return no_test(where, claim, "the types of Table I", "this study has other defect types")


def _defect_types(study: Study, tc: Sweep) -> list[Claim]:
    """Judge the claims on each defect type's AUC."""
    if not _has_the_papers_defects(study):
        return [_other_defects("Table VI", "Each defect type has the printed AUCs")]
    goal = GOALS[study.population or "clinical"]
    gains = [
        li_defects.no_type_loses(tc),
        li_defects.faint_types_gain_most(tc),
        li_defects.same_changes(tc, "pooled"),
        li_defects.same_changes(tc, "averaged"),
    ]
    difficulty = without_credit(li_defects.same_difficulty(tc, goal), study)
    return [difficulty, *(_allow_for_luck(claim, study) for claim in gains)]


def _nearest(study: Study, isotope: str, iteration: int, cutoff: float) -> tuple[int, float]:
    """Return the kept setting that is nearest to that of one of the paper's figures."""
    kept = study.settings(isotope)
    return min(kept, key=lambda each: (abs(each[0] - iteration), abs(each[1] - cutoff)))


def _features(study: Study) -> list[Claim]:
    """Judge the claims on the shapes of the features' distributions."""
    tc, tl = (study.ensemble(name, *_nearest(study, name, 5, 0.1)) for name in ISOTOPES)
    claims = [li_features.several_humps(tc), li_features.normal_within_a_type(tc)]
    if not _has_the_papers_defects(study):
        return [*claims, _other_defects("Fig. 11", "Channel 4 shifts more for Tc than for Tl")]
    return [*claims, li_features.tc_shifts_more(tc, tl)]


def _covariances(study: Study) -> list[Claim]:
    """Judge the claims on the two classes' covariances."""
    claims = []
    for isotope in ISOTOPES:
        measure = covariance_measures(study, isotope)
        claims += li_features.covariance_claims(measure, study.cases, isotope)
    return claims


def _scores(study: Study) -> list[Claim]:
    """Judge the claims on where the sub-ensembles' scores lie."""
    early = study.ensemble("Tc", *_nearest(study, "Tc", 1, 0.1))
    return [li_features.hotelling_scores_cross_apart(early), li_features.ld_scores_line_up(early)]
