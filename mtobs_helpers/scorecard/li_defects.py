"""Table VI of Li et al. (2017): each defect type's AUC at each strategy's best Tc setting."""

import numpy as np
import pandas as pd

from ..metrics.estimate import Difference
from ..stats.comparison import STRATEGIES
from ..stats.diagnostics import IMPORTANT_AUC
from ..stats.sweep import Sweep
from .claims import Claim, Verdict, brief, published, verdict
from .measures import defect_gains
from .rules import all_of, important

#: How near the calibration aims to bring each AUC. It is far more than the paper's errors.
CALIBRATION_GOAL = 0.05
_CHANGES = {1: "gain", 0: "a", -1: "loss"}


def defect_table(tc: Sweep | None = None) -> pd.DataFrame:
    """Write out Table VI of Li et al. (2017), or ours in its form.

    Parameters
    ----------
    tc : Sweep, optional
        As from `sweep_study`. Without it, the table is the paper's.

    Returns
    -------
    pandas.DataFrame
        A row for each defect type and a column for each strategy. An entry is text: the type's
        own AUC at the setting that the strategy chose, and its standard error. The mark "a" says
        that its difference from the first column is not significant, or is below 0.01.
    """
    columns = {}
    for strategy in STRATEGIES:
        entries, marked = _their_column(strategy) if tc is None else _our_column(tc, strategy)
        columns[strategy] = {
            defect: f"{auc:.3f} ± {error:.3f}" + (" a" if defect in marked else "")
            for defect, (auc, error) in entries.items()
        }
    return pd.DataFrame(columns).rename_axis("type")


def _their_column(strategy: str) -> tuple[dict[int, tuple[float, float]], list[int]]:
    paper = published()["li"]
    entries = zip(paper["defect_aucs"][strategy], paper["defect_auc_errors"][strategy])
    return dict(enumerate(entries, start=1)), paper["marked_defects"].get(strategy, [])


def _our_column(tc: Sweep, strategy: str) -> tuple[dict[int, tuple[float, float]], list[int]]:
    aucs = tc.results[tc.optimum(strategy)].subensembles
    entries = {defect: (auc.value, auc.se) for defect, auc in aucs.items()}
    if strategy == "single":
        return entries, []
    gains = defect_gains(tc, strategy)
    return entries, [defect for defect, gain in gains.items() if _change(gain) == 0]


def _change(gain: Difference) -> int:
    """Return the sign of a gain that counts by the table's footnote, and otherwise 0."""
    counts = gain.p_value <= 0.05 and abs(gain.value) >= IMPORTANT_AUC
    return int(np.sign(gain.value)) if counts else 0


def same_difficulty(tc: Sweep) -> Claim:
    """Test that the types are about as hard to detect as the paper's."""
    theirs, _ = _their_column("pooled")
    ours = tc.results[tc.optimum("pooled")].subensembles
    misses = {defect: abs(ours[defect].value - auc) for defect, (auc, _) in theirs.items()}
    worst = max(misses, key=lambda defect: misses[defect])
    auc, error = theirs[worst]
    return Claim(
        where="Table VI",
        claim=f"The six AUCs at pooled's best setting; the worst match is type {worst}",
        paper=f"{auc:.3f} ± {error:.3f}",
        ours=brief(ours[worst]),
        verdict=verdict(misses[worst] <= CALIBRATION_GOAL),
        rule=f"All six are within {CALIBRATION_GOAL} of the paper's, the goal of the calibration.",
    )


def no_type_loses(tc: Sweep) -> Claim:
    """Test that pooled's setting is at least as good as single's for every type.

    Two equal settings would make that true and empty, so some type must also gain.
    """
    gains = list(defect_gains(tc, "pooled").values())
    values = [gain.value for gain in gains]
    if any(gain.high < 0 for gain in gains):
        outcome = Verdict.NOT_REPRODUCED
    elif min(values) > -IMPORTANT_AUC and any(_change(gain) == 1 for gain in gains):
        outcome = Verdict.REPRODUCED
    elif all(gain.high <= IMPORTANT_AUC for gain in gains):
        outcome = Verdict.NOT_REPRODUCED
    else:
        outcome = Verdict.UNTESTABLE
    theirs = _their_gains("pooled")
    return Claim(
        where="Table VI",
        claim="Pooled's setting helps some types and hurts none",
        paper=f"{min(theirs.values()):+z.3f} to {max(theirs.values()):+z.3f}",
        ours=f"{min(values):+z.3f} to {max(values):+z.3f}",
        verdict=outcome,
        rule=(
            "Against single's setting, some type gains 0.01 with p < 0.05, and no type loses "
            "either 0.01 or significantly."
        ),
    )


def faint_types_gain_most(tc: Sweep) -> Claim:
    """Test that types 5 and 6 have the largest gains at pooled's setting."""
    gains = defect_gains(tc, "pooled")
    rivals = [gains[defect] for defect in (1, 2, 3, 4)]
    if all(gains[defect].value > rival.value for defect in (5, 6) for rival in rivals):
        lead = Verdict.REPRODUCED
    elif any(gains[defect].high <= rival.low for defect in (5, 6) for rival in rivals):
        lead = Verdict.NOT_REPRODUCED
    else:
        lead = Verdict.UNTESTABLE

    def in_words(by_type: dict[int, float]) -> str:
        rest = max(by_type[defect] for defect in (1, 2, 3, 4))
        return f"{by_type[5]:+z.3f} and {by_type[6]:+z.3f}; others up to {rest:+z.3f}"

    return Claim(
        where="Table VI",
        claim="Types 5 and 6 gain most",
        paper=in_words(_their_gains("pooled")),
        ours=in_words({defect: gain.value for defect, gain in gains.items()}),
        verdict=all_of(lead, important(gains[5]), important(gains[6])),
        rule="At pooled's setting both gain more than any other type, by over 0.01 with p < 0.05.",
    )


def same_marks(tc: Sweep, strategy: str) -> Claim:
    """Test that the same types gain, lose and are marked as unchanged in one column.

    Where the paper leaves the mark off a difference below 0.01, against its own footnote, both
    readings are accepted.
    """
    marked = published()["li"]["marked_defects"][strategy]
    gains = defect_gains(tc, strategy)
    theirs, outcomes = [], []
    for defect, their_gain in _their_gains(strategy).items():
        change = 0 if defect in marked else int(np.sign(their_gain))
        accepted = {change, 0} if abs(their_gain) < IMPORTANT_AUC else {change}
        theirs.append(change)
        outcomes.append(_matches(gains[defect], accepted))
    return Claim(
        where="Table VI",
        claim=f"The significance marks of the {strategy} column, types 1 to 6",
        paper=", ".join(_CHANGES[change] for change in theirs),
        ours=", ".join(_CHANGES[_change(gain)] for gain in gains.values()),
        verdict=all_of(*outcomes),
        rule=(
            "Each type has the paper's mark, or else a gain or loss of the same sign. For type 1 "
            "of the pooled column, a mark is accepted too (see the errata)."
        ),
    )


def _matches(gain: Difference, accepted: set[int]) -> Verdict:
    """Judge one entry. It is undecided if its interval reaches a change that is accepted."""
    if _change(gain) in accepted:
        return Verdict.REPRODUCED
    within_reach = {
        1: gain.high >= IMPORTANT_AUC,
        0: gain.low < IMPORTANT_AUC and gain.high > -IMPORTANT_AUC,
        -1: gain.low <= -IMPORTANT_AUC,
    }
    possible = any(within_reach[change] for change in accepted)
    return Verdict.UNTESTABLE if possible else Verdict.NOT_REPRODUCED


def _their_gains(strategy: str) -> dict[int, float]:
    aucs = published()["li"]["defect_aucs"]
    return dict(enumerate(np.subtract(aucs[strategy], aucs["single"]).tolist(), start=1))
