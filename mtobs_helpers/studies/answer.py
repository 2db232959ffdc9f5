"""A study's outcome in a few sentences: which is better, by how much, and how surely."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..metrics.estimate import Estimate
from ..report.phrases import counted, interval, listing, number, p_clause, spanning
from ..stats.diagnostics import IMPORTANT_AUC
from .analyses import sham as shams
from .doses import Doses
from .results import Results
from .search import words
from .study import Reading

LEVEL = 0.05
#: A factor with more labels than this is summed up by the best condition alone.
_MOST_RIVALS = 3


def sentences(aucs: Results, doses: Doses) -> list[str]:
    """Return the answer, ending on the AUC to quote."""
    if len(aucs.designs) == 1:
        found = [words.one_condition(aucs) if aucs.lroc else _one_condition(aucs)]
    elif aucs.conditions.dose and aucs.conditions.levels[aucs.conditions.dose].nunique() > 1:
        found = _dose_sentences(doses) + (_rivalries(aucs) if len(doses.pairs) == 1 else [])
    else:
        found = [*_best_condition(aucs), *_rivalries(aucs)]
    return [*found, *words.sentences(aucs), which_to_quote(aucs)]


def which_to_quote(aucs: Results) -> str:
    """Say which AUC describes this study, and why."""
    if aucs.lroc:
        return words.which_to_quote(aucs)
    if aucs.untrained:
        source = (
            "The scores were used as they are" if aucs.scored else "This observer learns nothing"
        )
        return f"{source}, so there is one AUC, and it is the one to quote."
    cases = spanning(
        n for each in aucs.designs.values() for n in each.cases_per_cell.ravel().tolist()
    )
    if aucs.quoted == "fully_trained":
        gaps = [
            aucs.estimate(name, "fully_trained").value - aucs.estimate(name, "pooled").value
            for name in aucs.designs
        ]
        gap = float(np.mean(gaps))
        side = f"{number(abs(gap))} {'lower' if gap >= 0 else 'higher'}"
        side += " on average" if len(gaps) > 1 else ""
        return (
            "Quote the fully trained AUC, which is the observer's own; the held-out AUC, here "
            f"{side}, is that of a template learnt from {cases} cases a class."
        )
    name, reason = next(iter(aucs.why_not_trained.items()))
    reason = reason.partition("; quote")[0]
    where = f" for {name}" if aucs.trained else ""
    return (
        f"Quote the held-out AUC, as that of an observer trained on {cases} cases a class; there "
        f"is no fully trained AUC{where}, because {reason}."
    )


def _one_condition(aucs: Results) -> str:
    (name,) = aucs.designs
    value, low, high = aucs.d_prime(name, aucs.quoted)
    return (
        f"The {aucs.name(aucs.quoted)} is {aucs.estimate(name, aucs.quoted)}, which is a d' of "
        f"{number(value, 2)} ({interval(low, high, 2)})."
    )


def versus(row: pd.Series, among: int) -> str:
    """Give one difference with its interval and p-value."""
    p = p_clause(row["p_adjusted"])
    p += f" after adjusting for {among} comparisons" if among > 1 else ""
    return (
        f"{number(row['value'], signed=True)} (95% CI "
        f"{interval(row['low'], row['high'], signed=True)}, {p})"
    )


def _best_condition(aucs: Results) -> list[str]:
    best, measure = aucs.ranking(aucs.quoted)[0], aucs.name(aucs.quoted)
    differences = aucs.differences(aucs.quoted)
    own = differences[differences["condition"] == best]
    found = [f"{best} has the highest {measure}, {aucs.estimate(best, aucs.quoted)}."]
    if len(own):
        rival = own.iloc[0]
        outcome = "is better than" if rival["p_adjusted"] < LEVEL else "cannot be told apart from"
        which = "" if len(own) == 1 else "the next best, "
        which = which.replace(",", " that differs in one factor,") if _crossed(aucs) else which
        found.append(
            f"It {outcome} {which}{rival['against']}: the difference is "
            f"{versus(rival, len(differences))}.{_at_the_ceiling(aucs, best, rival['against'])}"
        )
    else:
        found.append("No other condition differs from it in only one factor, so it was not tested.")
    if len(own) and len(aucs.designs) > 2:
        others = len(aucs.near_optimal()) - 1
        near = f"{others} others are" if others > 1 else f"{others or 'no'} other is"
        found.append(
            f"It is significantly better than {(own['p_adjusted'] < LEVEL).sum() or 'none'} of the "
            f"{len(own)} that it was compared with, and {near} within {IMPORTANT_AUC} of it. Being "
            f"the best of {len(aucs.designs)} flatters its {'area' if aucs.lroc else 'AUC'} by "
            f"about {number(aucs.optimism())}."
        )
    return found


def _at_the_ceiling(aucs: Results, *names: str) -> str:
    """Give d' where the AUCs are too near 1 to show a difference."""
    first, second = (aucs.d_prime(name, aucs.quoted)[0] for name in names)
    if aucs.estimate(names[1], aucs.quoted).value < 0.999 or not np.isfinite(first + second):
        return ""
    return f" Their d' are {number(first, 2)} and {number(second, 2)}."


def _crossed(aucs: Results) -> bool:
    return bool((aucs.conditions.levels.nunique() > 1).sum() > 1)


def _rivalries(aucs: Results) -> list[str]:
    """Sum up each two labels of a factor over all settings of the other factors."""
    if not _crossed(aucs):
        return []
    levels, differences = aucs.conditions.levels, aucs.differences(aucs.quoted)
    found = []
    for factor, rows in differences.groupby("factor", sort=False):
        if factor == aucs.conditions.dose or levels[factor].nunique() > _MOST_RIVALS:
            continue
        if factor in aucs.conditions.numeric and not aucs.conditions.dose:
            continue
        higher, lower = (rows[side].map(levels[factor]) for side in ("condition", "against"))
        if factor in aucs.conditions.numeric:
            higher, lower = (f"{factor}=" + side.map("{:.12g}".format) for side in (higher, lower))
        duels = pd.Series(map(frozenset, zip(higher, lower)), rows.index)
        for _, duel in rows.groupby(duels, sort=False):
            found.append(_rivalry(aucs, duel, higher[duel.index], lower[duel.index]))
    return found


def _rivalry(aucs: Results, rows: pd.DataFrame, higher: pd.Series, lower: pd.Series) -> str:
    if len(rows) == 1:
        row, among = rows.iloc[0], len(aucs.pairs)
        return (
            f"The {aucs.name(aucs.quoted)} of {row['condition']} minus that of {row['against']} is "
            f"{versus(row, among)}."
        )
    winner = rows["value"].groupby(higher).sum().idxmax()
    loser, won = lower[higher == winner].iloc[0], higher == winner
    gaps, clear = rows["value"].where(won, -rows["value"]), rows["p_adjusted"] < LEVEL
    outcome = (
        f"{winner} has a higher {aucs.name(aucs.quoted)} than {loser} in {(gaps > 0).sum()} of "
        f"{counted(len(rows), 'comparison')}, with differences of {spanning(gaps, '+.3f')}."
    )
    if not clear.any():
        return f"{outcome} None is significant by itself, after adjusting for their number."
    worse = f" and significantly worse in {(clear & ~won).sum()}" if (clear & ~won).any() else ""
    return (
        f"{outcome} After adjusting for their number, it is significantly better in "
        f"{(clear & won).sum()}{worse}."
    )


def _dose_sentences(doses: Doses) -> list[str]:
    found, called = [], doses.aucs.conditions.called
    for new, reference in doses.pairs[:_MOST_RIVALS]:
        highest = max(doses.systems[reference])
        found.append(
            f"The dose that {called(new)} saves while matching {called(reference)} at its highest "
            f"dose ({highest:g}) is {doses.reduction(new, reference)}."
        )
    if len(doses.pairs) > _MOST_RIVALS:
        found.append(f"The other {len(doses.pairs) - _MOST_RIVALS} are weaker, and listed below.")
    if found and not doses.aucs.conditions.reference:
        first = called(doses.pairs[0][1])
        found.append(f"The reference is {first}, the table's first; --reference names another.")
    if found:
        return found
    return [f"In this study {curve}." for curve in doses.curves().values()]


def cautions(
    reading: Reading, aucs: Results, signals: pd.DataFrame, controls: pd.DataFrame
) -> list[str]:
    """Return what casts doubt on the answer."""
    found = [_misplaced(label, rows) for label, rows in _elsewhere(signals)]
    found += [*shams.cautions(controls), *_perhaps_opposite(reading, aucs)]
    found += words.cautions(aucs)
    sizes = {design.cases_per_cell.tobytes() for design in aucs.designs.values()}
    if aucs.quoted in ("pooled", "lroc") and not aucs.untrained and len(sizes) > 1:
        found.append(
            "The conditions have different numbers of cases. A held-out AUC rises with them, so "
            "part of each difference may come from the training and not from the images."
        )
    return [*found, *reading.doubts]


def guessed_signs(
    reading: Reading, aucs: Results
) -> Iterator[tuple[tuple[str, str], str, str, Estimate]]:
    """Yield each sub-ensemble whose disc's sign was guessed, that sign, the other, and the AUC."""
    signs = reading.imaging.guessed_signs if reading.imaging else {}
    for (name, label), sign in signs.items():
        by_label = {str(k): auc for k, auc in aucs.sweep.results[name].subensembles.items()}
        yield (
            (name, label),
            sign,
            "dark" if sign == "bright" else "bright",
            by_label[label or "all"],
        )


def _perhaps_opposite(reading: Reading, aucs: Results) -> list[str]:
    return [
        f"An AUC is below 0.5 for a {sign} disc. If the signal is {other}, give --signal {other}."
        for _, sign, other, auc in guessed_signs(reading, aucs)
        if auc.high < 0.5
    ][:1]


def _elsewhere(signals: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return list(signals[signals["verdict"] == "elsewhere"].groupby("subensemble", sort=False))


def _misplaced(label: str, rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    signal = "The signal" if label == "all" else f"The signal of sub-ensemble {label}"
    down, across = (number(first[axis], 0, signed=True) for axis in ("down", "across"))
    where = f"{down} rows and {across} columns from the stated centres"
    if not np.isnan(first["row"]):
        where = (
            f"near row {first['row'] + first['down']:.0f}, column "
            f"{first['column'] + first['across']:.0f}, not at row {first['row']:g}, column "
            f"{first['column']:g} as stated"
        )
    conditions = f" (in {listing(rows['condition'], 3)})" if first["condition"] else ""
    return (
        f"{signal} shows {where}{conditions}. Check the centre and the order of the axes: if they "
        "are wrong, so are the AUCs."
    )
