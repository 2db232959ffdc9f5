"""A reader study's outcome in a few sentences."""

import re

import numpy as np

from ...metrics.estimate import Estimate
from ...report.phrases import counted, interval, listing, number, spanning
from ...stats.readers.designs import INCOMPLETE
from ..answer import LEVEL, versus
from ..results import holm
from .results import ReaderResults

_MODEL_NAME = re.compile(r"cad|ai|cho|npwe?|cnn|(model|network|algorithm)\b.*")


def sentences(results: ReaderResults) -> list[str]:
    """Return the answer, ending on what to quote and whom it holds for."""
    found = _one_condition(results) if len(results.conditions) == 1 else _best_condition(results)
    if results.agreements:
        found += [*_model_level(results), *_model_ranks(results), *_model_noise(results)]
    return [*found, which_to_quote(results)]


def which_to_quote(results: ReaderResults) -> str:
    """Say which figure describes this study, and how far it can be generalised."""
    quote = f"Quote the {_figure(results)}"
    if results.quoted == "vus":
        quote += ", the chance that one score of each class is in the right order (1/6 by guessing)"
    if not results.several_readers:
        return f"{quote}. Its interval allows for the sample of cases, but not for other readers."
    readers = spanning(len(panel.merits) for panel in results.conditions.values())
    if results.random_readers:
        return (
            f"{quote}. The {readers} readers and the cases were both taken as samples, so the "
            "intervals hold for other readers like them."
        )
    return (
        f"{quote}. The readers were taken as fixed, so the intervals hold for these {readers} only."
    )


def _figure(results: ReaderResults) -> str:
    name = results.name(results.quoted)
    return f"mean {name.removeprefix('mean ')}" if results.several_readers else name


def _one_condition(results: ReaderResults) -> list[str]:
    (panel,) = results.conditions.values()
    whose = "The readers'" if results.several_readers else "The"
    found = f"{whose} {_figure(results)} is {panel.mean}"
    if not panel.alternatives:
        return [f"{found}."]
    value, low, high = panel.d_prime
    return [f"{found}, which is a d' of {number(value, 2)} ({interval(low, high, 2)})."]


def _best_condition(results: ReaderResults) -> list[str]:
    best = results.ranking(results.quoted)[0]
    found = [f"{best} has the highest {_figure(results)}, {results.conditions[best].mean}."]
    if len(results.read.conditions.levels.columns) == 0 and best.isdigit():
        found[0] = f"Condition {found[0]}"
    differences = results.differences(results.quoted)
    own = differences[differences["condition"] == best]
    if len(own):
        rival = own.iloc[0]
        outcome = "is better than" if rival["p_adjusted"] < LEVEL else "cannot be told apart from"
        which = "its nearest rival, " if len(own) > 1 else ""
        found.append(
            f"It {outcome} {which}{rival['against']}: the difference is "
            f"{versus(rival, len(differences))}."
        )
    return found


def _model_level(results: ReaderResults) -> list[str]:
    agreement = results.agreements[results.quoted]
    gaps = list(agreement.differences.values())
    subject = f"The {results.name(results.quoted)} of the model ({results.read.model})"
    if len(gaps) == 1:
        (own,) = agreement.model.values()
        return [f"{subject} is {own.mean}, and differs from the readers' by {gaps[0]}."]
    ends = (number(pick(gap.value for gap in gaps), signed=True) for pick in (min, max))
    above, below = sum(gap.low > 0 for gap in gaps), sum(gap.high < 0 for gap in gaps)
    return [
        f"{subject} differs from the readers' by {' to '.join(dict.fromkeys(ends))}. "
        f"It is clearly higher in {above} of the {len(gaps)} conditions, and lower in {below}."
    ]


def _model_ranks(results: ReaderResults) -> list[str]:
    ranks = results.agreements[results.quoted].ranks
    if ranks is None:
        return []
    clear = f"{ranks.clear_agreeing} of the {ranks.clear} that the readers tell apart"
    return [
        f"It puts {ranks.agreeing} of {counted(ranks.pairs, 'pair')} of conditions in the readers' "
        f"order (Kendall's tau {number(ranks.kendall_tau, 2)}), "
        + (f"and {clear}." if ranks.clear else "but the readers tell none of them apart.")
    ]


def _model_noise(results: ReaderResults) -> list[str]:
    agreement = results.agreements[results.d_prime_measure]
    if not agreement.efficiency:
        return []
    efficiencies, noise = list(agreement.efficiency.values()), agreement.internal_noise
    efficiency = spanning((each.value for each in efficiencies), ".2f")
    if len(efficiencies) == 1:
        efficiency = _two_digits(efficiencies[0])
    found = f"The readers' efficiency against it is {efficiency}."
    if noise is None or noise.value == 0:
        why = "no better than guessing" if noise is None else "at least as good as the model"
        return [f"{found} They are {why}, so no internal noise matches them."]
    found += f" Internal noise of {_two_digits(noise)} times its score's variance matches them."
    errors = {name: each.error for name, each in agreement.predictions.items()}
    if not errors:
        return [f"{found} Some noise matches any one condition, so that shows no agreement."]
    adjusted = holm(np.array([error.p_value for error in errors.values()]))
    missed = [name for name, p_value in zip(errors, adjusted) if p_value < LEVEL]
    after = np.sqrt(np.mean([error.value**2 for error in errors.values()]))
    before = np.sqrt(np.mean([agreement.differences[name].value ** 2 for name in errors]))
    verdict = "no miss is beyond chance"
    if missed:
        verdict = f"the miss is beyond chance in {listing(missed, 4)}"
    return [
        found,
        "With the noise fitted to the other conditions, it misses the readers' "
        f"{results.name(results.d_prime_measure)} by {number(after)} (root mean square), against "
        f"{number(before)} without noise. After adjusting for their number, {verdict}.",
    ]


def _two_digits(estimate: Estimate) -> str:
    return f"{number(estimate.value, 2)} (95% CI {interval(estimate.low, estimate.high, 2)})"


def cautions(results: ReaderResults) -> list[str]:
    """Return what casts doubt on the answer."""
    read, found = results.read, list(results.read.doubts)
    if results.several_readers and not results.random_readers and not read.options.fixed_readers:
        found.append(
            "Two readers are too few to speak for others, so the intervals and p-values hold for "
            "these two alone. Other readers may rank the conditions differently; to allow for "
            "that, add readers."
        )
    if INCOMPLETE in results.design:
        found.append(
            "Some readers lack some of the cases that others read. The results hold only if those "
            "gaps have nothing to do with how hard the cases are."
        )
    readers = dict.fromkeys(name for panel in results.conditions.values() for name in panel.merits)
    models = [name for name in readers if _MODEL_NAME.fullmatch(str(name).casefold())]
    if models and results.several_readers:
        found.append(
            f"{models[0]!r} was averaged with the readers. If it is a program, set it against "
            "them with --model."
        )
    backwards = [
        reader
        for panel in results.panels.get("auc", {}).values()
        for reader, estimate in panel.readers.items()
        if estimate.high < 0.5
    ]
    if backwards:
        found.append(
            f"The AUC of {listing(dict.fromkeys(backwards), 4)} is clearly below 0.5. Scores are "
            "never reversed; check that a higher one means that the signal is present."
        )
    if read.kind == "choices" and not read.options.alternatives:
        found.append("A d' needs the number of alternatives in a trial; give --alternatives.")
    return found
