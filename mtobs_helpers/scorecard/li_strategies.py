"""What Li et al. (2017) found when they compared the strategies. Each function is one row."""

from ..stats.diagnostics import IMPORTANT_AUC
from ..stats.sweep import Sweep
from . import measures
from .claims import Claim, Verdict, brief, published, verdict
from .rules import agrees, all_of, important, inside, no_test


def single_costs(tc: Sweep) -> Claim:
    """Test that following the single template's choice of setting loses AUC."""
    cost = measures.cost_of_choice(tc, "single")
    table_vi = published()["li"]["defect_aucs"]
    theirs = (sum(table_vi["pooled"]) - sum(table_vi["single"])) / len(table_vi["single"])
    return Claim(
        where="Fig. 10, Table VI",
        claim="Single's best setting costs AUC, Tc",
        paper=f"{theirs:.3f}, as a mean over the types",
        ours=brief(cost),
        verdict=important(cost),
        rule="The pooled AUC is lower there than at its own best by over 0.01, with p < 0.05.",
    )


def single_iterates_longer(tc: Sweep) -> Claim:
    """Test the direction in which the single template's optimum lies from the other two."""
    iterations, cutoff = tc.optimum("single")
    others = [tc.optimum("averaged"), tc.optimum("pooled")]
    that_way = all(iterations > other[0] and cutoff < other[1] for other in others)
    truly_apart = inside(measures.cost_of_choice(tc, "single"), low=0)
    return Claim(
        where="Fig. 10",
        claim="Single wants more iterations and a lower cutoff, Tc",
        paper="both",
        ours=f"single {(iterations, cutoff)}, averaged {others[0]}, pooled {others[1]}",
        verdict=all_of(verdict(that_way), truly_apart),
        rule="Both hold against both other strategies, and pooled is lower there with p < 0.05.",
    )


def optima_agree(result: Sweep, isotope: str, strategy: str) -> Claim:
    """Test that pooled and another strategy each find the other's optimum near-optimal."""
    costs = [
        measures.cost_of_choice(result, chooser=strategy, yardstick="pooled"),
        measures.cost_of_choice(result, chooser="pooled", yardstick=strategy),
    ]
    worse = max(costs, key=lambda cost: cost.high)
    return Claim(
        where="Fig. 10",
        claim=f"{strategy.capitalize()} and pooled choose alike, {isotope}",
        paper="similar ranges",
        ours=f"cost {brief(worse)}",
        verdict=all_of(*(inside(cost, high=IMPORTANT_AUC) for cost in costs)),
        rule="What each loses at the other's best setting has its whole interval below 0.01.",
    )


def ranked_alike(tc: Sweep, varied: str, where: str) -> Claim:
    """Test that the strategies agree when only one parameter is varied.

    Averaged is left out: it shares pooled's templates, so their agreement would come free.
    """
    claim = f"Single and pooled rank the {varied}s alike, Tc"
    if len({setting[tc.names.index(varied)] for setting in tc.results}) < 3:
        return no_test(where, claim, "very good correlation", f"fewer than three {varied}s")
    agreement = measures.one_parameter_agreement(tc, varied, ("single", "pooled"))
    return Claim(
        where=where,
        claim=claim,
        paper="very good correlation",
        ours=brief(agreement, 2),
        verdict=inside(agreement, low=0.8),
        rule="The mean rank correlation has its whole interval above 0.8.",
    )


def higher_everywhere(result: Sweep, isotope: str, higher: str, lower: str) -> Claim:
    """Test that one strategy's AUC is above another's at every setting."""
    gaps = [each.difference(higher, lower) for each in result.results.values()]
    ahead = sum(gap.value > 0 for gap in gaps)
    if ahead == len(gaps):
        outcome = Verdict.REPRODUCED
    else:
        outcome = all_of(*(inside(gap, low=0) for gap in gaps))
    return Claim(
        where="Section IV.B",
        claim=f"{higher.capitalize()} beats {lower} at every setting, {isotope}",
        paper="all",
        ours=f"{ahead} of {len(gaps)}",
        verdict=outcome,
        rule="The difference is positive at every setting, without exception.",
    )


def higher_at_its_best(result: Sweep, isotope: str, higher: str, lower: str) -> Claim:
    """Test that one strategy's best AUC is above another's best."""
    gap = measures.optimum_gap(result, higher, lower)
    return Claim(
        where="Fig. 9",
        claim=f"Best {higher} beats best {lower}, {isotope}",
        paper="over 0.01, p < 0.05",
        ours=brief(gap),
        verdict=important(gap),
        rule="The gap is over 0.01, with p < 0.05.",
    )


def mean_gap(result: Sweep, isotope: str, strategy: str) -> Claim:
    """Test the size of pooled minus another strategy, averaged over the settings."""
    paper = published()["li"]
    theirs = paper[f"pooled_minus_{strategy}"][isotope][0]
    error = paper[f"pooled_minus_{strategy}_errors"][isotope][0]
    ours, _ = measures.gap_summary(result, strategy)
    return Claim(
        where="Table IV" if strategy == "single" else "Table V",
        claim=f"Mean of pooled minus {strategy}, {isotope}",
        paper=f"{theirs:.3f} ± {error:.3f}",
        ours=brief(ours),
        verdict=agrees(ours, theirs, error),
        rule=(
            "Our gap is within 1.96 combined standard errors of the paper's and within half of it, "
            "our error is no larger than the paper's, and our interval is above zero."
        ),
    )


def larger_gap_for_tc(tc: Sweep, tl: Sweep) -> Claim:
    """Test that the single template loses more with Tc than with Tl."""
    tc_gap, _ = measures.gap_summary(tc, "single")
    tl_gap, _ = measures.gap_summary(tl, "single")
    resampled = measures.mean_gap(tc, "single") - measures.mean_gap(tl, "single")
    excess = measures.normal_estimate(tc_gap.value - tl_gap.value, resampled.se)
    theirs = published()["li"]["pooled_minus_single"]
    return Claim(
        where="Section IV.B",
        claim="Pooled minus single is larger for Tc than for Tl",
        paper=f"by {theirs['Tc'][0] - theirs['Tl'][0]:.3f}",
        ours=f"by {brief(excess)}",
        verdict=important(excess),
        rule="The mean gap is larger for Tc by over 0.01, with p < 0.05.",
    )
