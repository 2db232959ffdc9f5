"""The claims of Li et al. (2017), each with its rule."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import optimize, stats

from ..ensemble import Ensemble
from ..inference.diagnostics import IMPORTANT_AUC, determinant_ratio
from ..inference.sweep import Sweep
from ..observers.heldout import held_out_scores
from ..roc.empirical import compare_aucs
from ..roc.estimate import Estimate
from ..spect import ISOTOPES, Study
from ..synthetic.mixtures import ring_mixture
from ..synthetic.theory import pooled_auc, pooled_auc_hessian
from ..validation import Seed
from . import measures
from .claims import Claim, brief, gap_claim, published, small_claim, verdict


def theory_claims(*, rng: Seed = 0) -> Iterator[Claim]:
    """Test what the paper derives, on random mixtures."""
    generator = np.random.default_rng(rng)
    gain = max(
        pooled_auc(generator.normal(size=4), *model) - pooled_auc(np.zeros(4), *model)
        for model in generator.uniform(0.2, 2, (1000, 3, 4))
    )
    yield Claim(
        "Theorem 1, Figs. 1, 2", "No shift beats equal crossing points (1,000 random trials)",
        "gain ≤ 0", f"largest gain {gain:.1e}", verdict(gain <= 0),
    )  # fmt: skip
    mixture = ring_mixture(generator.uniform(0.5, 3, 5))
    parts = zip(mixture.templates(), mixture.background, mixture.signal)
    offset = max(abs(t.discriminant([b, b + s]).mean()) for t, b, s in parts)
    yield Claim(
        "Theorem 2",
        "LD scores cross at zero (to 1e-9)",
        "0",
        f"{offset:.0e}",
        verdict(offset < 1e-9),
    )
    background = generator.normal(size=(100_000, 6))
    present = background + generator.normal(1, 0.2, background.shape)
    ratio = determinant_ratio(np.cov(background.T), np.cov(present.T))
    yield Claim(
        "Appendix A", "A signal that varies by 0.2 SD leaves the determinant ratio below 1.01",
        "near 1", f"{ratio:.4f}", verdict(ratio < 1.01),
    )  # fmt: skip
    bend = max(
        pooled_auc_hessian([0, gap], [0.5, 0.5], [1, 1], [1, 1])[1, 1]
        for gap in np.arange(0, 6, 0.1)
    )
    yield Claim(
        "Appendices D, E", "The pooled AUC is concave in the shifts", "curvature < 0",
        f"up to {bend:+.3f}", verdict(bend < 0),
    )  # fmt: skip
    limit = published()["li"]["sufficient_determinant_ratio"]
    scale = optimize.brentq(lambda m: determinant_ratio(np.eye(6), m * np.eye(6)) - limit, 1, 9)
    truth, shift = np.repeat([0, 1], 50_000), 1.5 * np.sqrt((1 + scale) / 2) * np.eye(6)[0]
    g = background * np.sqrt(scale ** truth[:, None]) + np.outer(truth, shift)
    ideal = (g**2 - (g - shift) ** 2 / scale).sum(axis=1)
    loss = compare_aucs(ideal, g[:, 0], truth)
    yield Claim(
        "Section V", f"CMD 0 and ratio {limit} suffice: LD loses under 0.01 (6 channels, d' 1.5)",
        "sufficient", f"loses {brief(loss)}", verdict(loss.value < IMPORTANT_AUC),
    )  # fmt: skip


def _by_case(ensemble: Ensemble, statistic: Callable[[Ensemble], float]) -> Estimate:
    return measures.jackknife(
        lambda cases: statistic(ensemble.select(cases[ensemble.case_index])),
        len(ensemble.case_labels),
    )


def _mean_of(measure: Callable[[Any], dict[str, Any]], name: str, cases: Any) -> float:
    return measure(cases)[name].mean()


def _feature_claims(study: Study) -> Iterator[Claim]:
    paper = published()["li"]
    defects = [[d.location, d.extent, d.severity] for d in study.parameters.defects]
    yield Claim(
        "Table I, Fig. 3", "Defect types (an input)", "6 types", f"{len(defects)} types",
        verdict(defects == paper["defects"]),
    )  # fmt: skip
    shown = study.ensemble("Tc", 5, 0.1)
    depth = _by_case(shown, lambda e: measures.valley_depth(e.features[:, 0]))
    yield Claim(
        "Fig. 4, left", "Channel 1 has several humps (valley depth above 0.2)", "multimodal",
        brief(depth, 2), verdict(depth.value > 0.2),
    )  # fmt: skip

    def shape(e: Ensemble) -> float:
        classes = [e.features[e.cell == t, 0] for t in (0, 1)]
        return np.abs([stats.skew(classes, axis=1), stats.kurtosis(classes, axis=1)]).max()

    worst = _by_case(shown, shape)
    yield Claim(
        "Fig. 4, right", "It is near normal in defect type 1 (skewness and kurtosis within 1 of 0)",
        "near normal", brief(worst, 2), verdict(worst.value < 1),
    )  # fmt: skip
    for isotope in ISOTOPES:
        measure = measures.covariance_measures(study, isotope)
        for where, name, ideal in (
            ("Table II, Fig. 5", "cmd", 0),
            ("Table III", "determinant_ratio", 1),
        ):
            mean = measures.jackknife(partial(_mean_of, measure, name), study.cases)
            label = f"Mean {'CMD' if name == 'cmd' else 'determinant ratio'}, {isotope}"
            yield small_claim(where, label, paper[name][isotope][0], mean, ideal)

    def shift(isotope: str, cases: Any) -> float:
        channel_4 = study.features(isotope, 5, 0.1)[:, :, :2, :, 3].reshape(study.cases, 2, -1)
        return np.ptp(channel_4[cases].mean(axis=(0, 2)))

    excess = measures.jackknife(lambda c: shift("Tc", c) - shift("Tl", c), study.cases)
    yield Claim(
        "Fig. 11", "Channel 4 shifts more between types 1 and 2 for Tc than for Tl", "Tc - Tl > 0",
        brief(excess, 1), verdict(excess.low > 0, excess.value > 0),
    )  # fmt: skip


def _score_claims(study: Study) -> Iterator[Claim]:
    ensemble = study.ensemble("Tc", 1, 0.1)

    def spread(e: Ensemble) -> float:
        table = measures.crossing_points(held_out_scores(e, statistic="hotelling"), e)
        return np.ptp(table["crossing"]) / table["sd"].mean()

    def distance(e: Ensemble) -> float:
        table = measures.crossing_points(held_out_scores(e), e)
        return (table["crossing"].abs() / table["sd"]).max()

    apart, off = _by_case(ensemble, spread), _by_case(ensemble, distance)
    yield Claim(
        "Fig. 7", "Hotelling scores cross at different places (range above 1 SD)", "different",
        f"{brief(apart, 1)} SD", verdict(apart.value > 1),
    )  # fmt: skip
    yield Claim(
        "Fig. 8", "LD scores all cross near zero (within 0.5 SD)", "near 0", f"{brief(off, 2)} SD",
        verdict(off.value < 0.5),
    )  # fmt: skip


def _ranking_claims(isotope: str, result: Sweep) -> Iterator[Claim]:
    paper, gaps = published()["li"], {}
    for where, strategy in (("Table IV", "single"), ("Table V", "averaged")):
        mean, gaps[strategy] = measures.gap_summary(result, strategy)
        theirs = paper[f"pooled_minus_{strategy}"][isotope][0]
        yield gap_claim(where, f"Mean of pooled - {strategy}, {isotope}", theirs, mean)
    for claim, holds in (
        ("Pooled is highest", np.minimum(*gaps.values()) > 0),
        ("Single is lowest", gaps["single"] > np.maximum(gaps["averaged"], 0)),
    ):
        yield Claim(
            "Section IV.B", f"{claim} at every setting, {isotope}", "all",
            f"{holds.sum()} of {len(holds)}", verdict(holds.all(), holds.mean() > 0.5),
        )  # fmt: skip
    for a, b in combinations(("pooled", "averaged", "single"), 2):
        gap = measures.optimum_gap(result, a, b)
        yield Claim(
            "Fig. 9", f"Best {a} - best {b}, {isotope}", "> 0.01, p < 0.05", brief(gap),
            verdict(gap.low > 0 and gap.value > IMPORTANT_AUC, gap.low > 0),
        )  # fmt: skip


def _optimum_claims(sweeps: dict[str, Sweep]) -> Iterator[Claim]:
    tc = sweeps["Tc"]
    single, pooled = tc.optimum("single"), tc.optimum("pooled")
    cost = tc.difference("pooled", pooled, single)
    direction = single[0] >= pooled[0] and single[1] <= pooled[1] and cost.low > 0
    yield Claim(
        "Fig. 10", "For Tc, single prefers more iterations and a lower cutoff, at a cost to pooled",
        "cost > 0.01", f"{single} against {pooled}; {brief(cost)}",
        verdict(direction and cost.value > IMPORTANT_AUC, direction),
    )  # fmt: skip
    for isotope, strategy in (("Tc", "averaged"), ("Tl", "averaged"), ("Tl", "single")):
        result = sweeps[isotope]
        cost = result.difference("pooled", result.optimum("pooled"), result.optimum(strategy))
        yield Claim(
            "Fig. 10", f"For {isotope}, the optimum of {strategy} suits pooled too", "cost ≤ 0.01",
            brief(cost), verdict(cost.value <= IMPORTANT_AUC),
        )  # fmt: skip
    for where, varied in (("Fig. 12", "cutoff"), ("Fig. 13", "iteration")):
        agreement = measures.one_parameter_agreement(tc, varied)
        yield Claim(
            where, f"The strategies rank {varied}s alike (rank correlation above 0.8)", "alike",
            brief(agreement, 2), verdict(agreement.value > 0.8, agreement.low > 0),
        )  # fmt: skip
    at_pooled, at_single = (tc.results[setting].subensembles for setting in (pooled, single))
    for (defect, ours), theirs in zip(
        at_pooled.items(), published()["li"]["defect_aucs"]["pooled"]
    ):
        outcome = "calibrated" if abs(ours.value - theirs) <= 0.05 else verdict(False)
        yield Claim(
            "Table VI", f"AUC of defect type {defect}", f"{theirs:.3f}", brief(ours), outcome
        )
    gains = np.array([at_pooled[defect].value - at_single[defect].value for defect in at_pooled])
    yield Claim(
        "Table VI", "Every defect type is at least as visible at pooled's optimum as at single's",
        "all", f"{(gains >= 0).sum()} of {len(gains)}: {gains.min():+.3f} to {gains.max():+.3f}",
        verdict(gains.min() >= 0 and gains.max() > IMPORTANT_AUC, gains.mean() > 0),
    )  # fmt: skip


def spect_claims(study: Study, sweeps: dict[str, Sweep]) -> Iterator[Claim]:
    """Test what the paper found in its SPECT study. `sweeps` holds `sweep_study` by isotope."""
    yield from _feature_claims(study)
    yield from _score_claims(study)
    for isotope, result in sweeps.items():
        yield from _ranking_claims(isotope, result)
    tc, tl = (measures.gap_summary(sweeps[isotope], "single")[0].value for isotope in ISOTOPES)
    se = (measures.mean_gap(sweeps["Tc"], "single") - measures.mean_gap(sweeps["Tl"], "single")).se
    theirs = published()["li"]["pooled_minus_single"]
    yield gap_claim(
        "Section IV.B", "Pooled - single is larger for Tc than for Tl, by",
        theirs["Tc"][0] - theirs["Tl"][0], measures.normal_estimate(tc - tl, se),
    )  # fmt: skip
    yield from _optimum_claims(sweeps)
