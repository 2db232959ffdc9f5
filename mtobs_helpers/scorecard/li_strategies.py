"""What Li et al. (2017) found when they compared the strategies. Each function is one row."""

from typing import Any

import numpy as np

from ..metrics.estimate import Estimate, symmetric_estimate
from ..stats.diagnostics import IMPORTANT_AUC
from ..stats.sweep import Sweep
from . import measures
from .claims import Claim, Verdict, brief, no_test, published
from .rules import agrees, decide, exceeds_in_words, important, inside, inside_in_words

#: Our reading of the paper's "very good" correlation.
_GOOD_CORRELATION = 0.8
_HELD_OUT = "Half of the cases choose the settings, and the other half measure the pooled AUC lost."


def single_costs(cost: Estimate, cases: str) -> Claim:
    """Test that the single template's Tc setting loses AUC, given its `held_out_cost`."""
    table_vi = published()["li"]["defect_aucs"]
    theirs = np.mean(table_vi["pooled"]) - np.mean(table_vi["single"])
    return Claim(
        where="Fig. 10, Table VI",
        claim=f"For Tc the single template's setting is worse, with {cases} as cases",
        paper=f"{theirs:.3f}, as a mean over the types",
        ours=brief(cost),
        verdict=important(cost),
        rule=f"{_HELD_OUT} That cost is over 0.01 with p < 0.05, which is the paper's criterion.",
        reason=f"It costs {brief(cost)} in AUC, {exceeds_in_words(cost)}. The paper's six defect "
        f"types lose {theirs:.3f} on average.",
    )


def single_costs_little(cost: Estimate) -> Claim:
    """Test that the single template's Tl setting loses little AUC, given its `held_out_cost`."""
    return Claim(
        where="Fig. 10",
        claim="For Tl the single template's setting is about as good",
        paper="similar ranges",
        ours=brief(cost),
        verdict=inside(cost, high=IMPORTANT_AUC),
        rule=f"{_HELD_OUT} That cost has its whole interval below 0.01.",
        reason=f"It costs {brief(cost)} in AUC, {inside_in_words(cost, IMPORTANT_AUC)}.",
    )


def _contenders(result: Sweep, strategy: str) -> list[Any]:
    """List the settings that are not significantly worse than the best: the dots of Fig. 10."""
    best = result.optimum(strategy)
    return [each for each in result.results if result.difference(strategy, best, each).low <= 0]


def single_wants(tc: Sweep, parameter: str) -> Claim:
    """Test that the single template's optimum has a higher "iteration", or a lower "cutoff"."""
    wish, sign = {"iteration": ("more iterations", 1), "cutoff": ("a lower cutoff", -1)}[parameter]
    axis, others = tc.names.index(parameter), ("averaged", "pooled")
    best = {s: tc.optimum(s)[axis] for s in ("single", *others)}
    close = {s: [sign * setting[axis] for setting in _contenders(tc, s)] for s in best}
    that_way = all(sign * best["single"] > sign * best[s] for s in others)
    outcome = decide(
        met=that_way and measures.cost_of_choice(tc, "single").low > 0,
        ruled_out=any(max(close["single"]) <= min(close[s]) for s in others),
    )
    ours = "{:g} for single, {:g} for averaged and {:g} for pooled".format(*best.values())
    if outcome == Verdict.REPRODUCED:
        why = "and single's setting is significantly worse than pooled's"
    elif outcome == Verdict.NOT_REPRODUCED:
        why = "and the settings that come close do not have the paper's order either"
    elif that_way:
        why = "but single's setting is not significantly worse than pooled's"
    else:
        why = "but some settings that come close do have the paper's order"
    return Claim(
        where="Fig. 10",
        claim=f"For Tc the single template wants {wish}",
        paper=wish,
        ours=ours,
        verdict=outcome,
        rule="Single's best setting lies that way from both other strategies', and the pooled AUC "
        "is lower there with p < 0.05. The claim is ruled out if no choice among the settings that "
        "come close, by not being significantly worse than a strategy's best, has that order.",
        reason=f"The best {parameter} is {ours}, {why}.",
    )


def optima_agree(result: Sweep, isotope: str, strategy: str) -> Claim:
    """Test that pooled and another strategy each find the other's optimum near-optimal."""
    costs = [
        measures.cost_of_choice(result, chooser=strategy, yardstick="pooled"),
        measures.cost_of_choice(result, chooser="pooled", yardstick=strategy),
    ]
    worse = max(costs, key=lambda cost: (cost.low > IMPORTANT_AUC, cost.value))
    met = worse.value <= IMPORTANT_AUC
    if result.optimum(strategy) == result.optimum("pooled"):
        reason = "They choose the very same setting."
    elif met:
        reason = f"At the other's setting each loses at most {brief(worse, 4)}, within 0.01."
    else:
        why = inside_in_words(worse, IMPORTANT_AUC)
        reason = f"One of them loses {brief(worse)} at the other's setting, {why}."
    return Claim(
        where="Fig. 10",
        claim=f"For {isotope}, {strategy} and pooled choose alike",
        paper="similar ranges",
        ours=f"cost {brief(worse)}",
        verdict=decide(met, ruled_out=worse.low > IMPORTANT_AUC),
        rule="Each strategy's best setting is within 0.01 of the other's best AUC, which is the "
        "paper's criterion for near-optimal.",
        reason=reason,
    )


def ranked_alike(tc: Sweep, varied: str, where: str) -> Claim:
    """Test that the strategies agree when only one parameter is varied.

    Averaged is left out: it shares pooled's templates, so their agreement would come free.
    """
    claim, paper = f"For Tc, single and pooled rank the {varied}s alike", "very good correlation"
    if len({setting[tc.names.index(varied)] for setting in tc.results}) < 3:
        return no_test(where, claim, paper, f"this study has fewer than three {varied}s")
    agreement = measures.one_parameter_agreement(tc, varied, ("single", "pooled"))
    ours = brief(agreement, 2)
    return Claim(
        where=where,
        claim=claim,
        paper=paper,
        ours=ours,
        verdict=inside(agreement, low=_GOOD_CORRELATION),
        rule="With the other parameter held fixed, the mean rank correlation of the two "
        f"strategies' AUCs has its whole interval above {_GOOD_CORRELATION}.",
        reason=f"The rank correlation is {ours}, {inside_in_words(agreement, _GOOD_CORRELATION)}.",
    )


def higher_everywhere(result: Sweep, isotope: str, higher: str, lower: str) -> Claim:
    """Test that one strategy's AUC is above another's at every setting."""
    leads = [each.difference(higher, lower) for each in result.results.values()]
    ahead, behind = sum(lead.value > 0 for lead in leads), sum(lead.high <= 0 for lead in leads)
    ours = f"{ahead} of {len(leads)}"
    rest = "" if ahead == len(leads) else f", and a lead is ruled out at {behind or 'none'}"
    return Claim(
        where="Section IV.B",
        claim=f"For {isotope}, {higher} beats {lower} at every setting",
        paper="all",
        ours=ours,
        verdict=decide(ahead == len(leads), ruled_out=behind),
        rule="The first strategy's AUC is the higher at every setting, as in the paper.",
        reason=f"It leads at {ours} settings{rest}.",
    )


def higher_at_its_best(result: Sweep, isotope: str, higher: str, lower: str) -> Claim:
    """Test that one strategy's best AUC is above another's best."""
    lead = measures.optimum_gap(result, higher, lower)
    return Claim(
        where="Fig. 9",
        claim=f"For {isotope}, {higher} beats {lower} when each has its best setting",
        paper="over 0.01, p < 0.05",
        ours=brief(lead),
        verdict=important(lead),
        rule="The difference in AUC is over 0.01 with p < 0.05, which is the paper's criterion.",
        reason=f"It leads by {brief(lead)}, {exceeds_in_words(lead)}.",
    )


def mean_lead(result: Sweep, isotope: str, strategy: str) -> Claim:
    """Test the size of pooled minus another strategy, averaged over the settings."""
    paper = published()["li"]
    theirs = paper[f"pooled_minus_{strategy}"][isotope][0]
    error = paper[f"pooled_minus_{strategy}_errors"][isotope][0]
    ours, _ = measures.gap_summary(result, strategy)
    outcome = agrees(ours, theirs, error)
    why = {
        Verdict.REPRODUCED: "which agrees within the errors of both studies",
        Verdict.NOT_REPRODUCED: "which is farther off than the errors of both studies allow",
        Verdict.TOO_CLOSE: "which is within the errors, but not near enough to confirm the size",
        Verdict.UNTESTABLE: "which is less precise than the paper's",
    }
    return Claim(
        where="Table IV" if strategy == "single" else "Table V",
        claim=f"For {isotope}, pooled leads {strategy} by {theirs:.3f} ± {error:.3f} on average",
        paper=f"{theirs:.3f} ± {error:.3f}",
        ours=brief(ours),
        verdict=outcome,
        rule="Our mean lead is within 1.96 combined standard errors of the paper's and within half "
        "of it, our error is no larger than the paper's, and our interval is above zero.",
        reason=f"Our lead is {brief(ours)}, {why[outcome]}.",
    )


def larger_lead_for_tc(tc: Sweep, tl: Sweep) -> Claim:
    """Test that the single template is farther behind with Tc than with Tl."""
    tc_lead, _ = measures.gap_summary(tc, "single")
    tl_lead, _ = measures.gap_summary(tl, "single")
    resampled = measures.gap_errors(tc, "single") - measures.gap_errors(tl, "single")
    excess = symmetric_estimate(tc_lead.value - tl_lead.value, resampled.std())
    leads = published()["li"]["pooled_minus_single"]
    theirs = leads["Tc"][0] - leads["Tl"][0]
    return Claim(
        where="Section IV.B",
        claim="Pooled leads single by more for Tc than for Tl",
        paper=f"by {theirs:.3f}",
        ours=f"by {brief(excess)}",
        verdict=important(excess),
        rule="The mean lead for Tc, less that for Tl, is over 0.01 with p < 0.05.",
        reason=f"Tc's lead minus Tl's is {brief(excess)}, {exceeds_in_words(excess)}. The paper's "
        f"is {theirs:.3f}.",
    )
