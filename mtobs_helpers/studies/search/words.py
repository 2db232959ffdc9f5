"""What the answer, the tables and the methods paragraph say of a search or of marks."""

from pathlib import Path

import pandas as pd

from ...report.phrases import number, spanning
from ..results import Results
from ..searches import Searches

#: A search is hardly one if a mark on a random place hits more than this share of the lesions.
_EASY = 0.5


def _length(value: float, searches: Searches) -> str:
    return f"{value:.3g} {'pixel' if (value, searches.units) == (1, 'pixels') else searches.units}"


def _places(searches: Searches) -> str:
    counts = [count for each in searches.conditions.values() for count in each.places.values()]
    places = f"{spanning(counts, ',')} {'place' if max(counts) == 1 else 'places'}"
    if isinstance(searches.region, str):
        return f"{places} of the mask {Path(searches.region).name}"
    return f"{places} within {_length(searches.region, searches)} of the stated centre"


def one_condition(aucs: Results) -> str:
    """Give the two areas of a study's only condition."""
    (name,) = aucs.designs
    return (
        f"The LROC area is {aucs.estimate(name, 'lroc')}. The AUC, for which it does not matter "
        f"where the mark is, is {aucs.estimate(name, 'auc')}."
    )


def sentences(aucs: Results) -> list[str]:
    """Say where the observer looked and how many lesions it found, if it searched."""
    found = []
    if aucs.lroc and aucs.conditions.dose:
        found.append("Doses are compared on the AUC, since an LROC area has no d'.")
    if searches := aucs.searches:
        conditions = searches.conditions.values()
        hits = [each.result.localized_within(searches.mark_radius) for each in conditions]
        found.append(
            f"The observer searched {_places(searches)}. Its mark was within "
            f"{_length(searches.mark_radius, searches)} of {spanning(hits, '.0%')} of the lesions, "
            f"where a guess would hit {spanning((each.guessing for each in conditions), '.1%')}."
        )
        if searches.measured:
            found.append(
                "That is the lesion's radius as the images show it; the table gives no size."
            )
    return found


def which_to_quote(aucs: Results) -> str:
    """Say why the LROC area describes this study."""
    reason = "Quote the LROC area, which counts a lesion only if the mark was on it"
    if aucs.searches is None:
        return f"{reason}; the scores were used as they are."
    cases = spanning(min(design.cases_per_class) for design in aucs.designs.values())
    return (
        f"{reason}, with the region and the radius. It is held out, for an observer trained on "
        f"{cases} cases a class; there is no fully trained value, because that theory is for one "
        "linear score and not for the highest of many."
    )


def cautions(aucs: Results) -> list[str]:
    """Return what casts doubt on a search."""
    if aucs.searches is None:
        return []
    found, conditions = [], aucs.searches.conditions.values()
    if aucs.searches.guessed:
        found.append(
            "A lesion has no stated size, and is too faint to measure. If it is large, right marks "
            "were counted as misses: give a column 'size', or --mark-radius."
        )
    if any(each.clipped for each in conditions):
        found.append(
            "Part of the region was not searched, because the observer would look beyond the edge "
            "of an image there. A smaller region is an easier task."
        )
    if len({tuple(each.places.values()) for each in conditions}) > 1:
        found.append(
            "The conditions have different numbers of candidate places, so part of each "
            "difference may come from the task and not from the images."
        )
    if any(each.guessing > _EASY and max(each.places.values()) > 1 for each in conditions):
        found.append(
            "Most candidate places count as hits, so the LROC area says little about finding the "
            "lesion. Search a larger region, or give a smaller --mark-radius."
        )
    return found


def by_radius(aucs: Results) -> pd.DataFrame:
    """Return the LROC area for each radius within which a mark might count."""
    if aucs.searches is None:
        return pd.DataFrame()
    areas = aucs.searches.by_radius.pivot(index="condition", columns="mark_radius", values="value")
    areas = areas.loc[[name or "all" for name in aucs.ranking("lroc")]].map(number)
    headings = [_length(radius, aucs.searches) for radius in areas.columns]
    return areas.set_axis(headings, axis=1).rename_axis("Condition").reset_index()


def methods(aucs: Results, known_signal: bool) -> list[str]:
    """Describe a search, and the figures of merit of a search or of marks."""
    if not aucs.lroc:
        return []
    area = (
        "The LROC area is the share of (absent, present) pairs in which the present image scores "
        "higher and its mark is on the lesion (Swensson 1996); its 95% interval is Wilson's, for "
        "the variance that is found in the same way as the AUC's."
    )
    searches = aucs.searches
    if searches is None:
        return [area]
    training = (
        "One template served all places: the mean excess of the lesions over the background, "
        "prewhitened by the covariance over the lesions and the places of the absent images. Each "
        "place had its own linear-discriminant constant, from the absent images, less the noise "
        "that it shared with the template."
    )
    if known_signal:
        training = "Each place's mean response in the absent images was subtracted."
    return [
        f"The observer searched {_places(searches)}, with the channels centred on each in turn, "
        "and reported the highest score and its place; no place was favoured.",
        training,
        "All of that was learnt without the scored case.",
        f"A mark counted within {_length(searches.mark_radius, searches)} of the lesion's centre.",
        "The AUC is the Wilcoxon AUC of the highest scores. Its 95% interval comes from "
        f"{aucs.sweep.resamples} balanced multiplier-bootstrap resamples of the cases, each with "
        "new training and a new search.",
        area,
    ]
