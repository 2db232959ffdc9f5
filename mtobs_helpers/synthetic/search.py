"""The search among independent places, whose areas are known exactly."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..validation import finite_array, whole_number


@dataclass(frozen=True)
class SearchTheory:
    """The figures of merit of an observer who reports the highest of several scores.

    Attributes
    ----------
    auc, lroc : float
        The ROC area and the LROC area.
    localized : float
        The share of the lesions that get the mark.
    """

    auc: float
    lroc: float
    localized: float


def independent_places(d_prime: float, places: int) -> SearchTheory:
    """Return the areas of a search among places whose scores are independent and normal.

    The lesion gets the mark if its score t beats those of the M - 1 other places. For the LROC
    area it must also beat the M places of an absent image, which gives the integral of
    phi(t - d') Phi(t)^(2M - 1). For the ROC area it is enough that any of its image's places does.

    Parameters
    ----------
    d_prime : float
        The detectability if the place were known.
    places : int
        The number M of places.

    Returns
    -------
    SearchTheory
        The areas, and the share of lesions that are found.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> print(f"{mt.independent_places(0, 10).lroc:.3f}, {mt.independent_places(0, 10).auc:.3f}")
    0.050, 0.500
    """
    places = whole_number(places, "places")
    noise = np.linspace(-9, 9, 1801)
    density = np.exp(-(noise**2) / 2)
    below = special.ndtr(noise + finite_array(d_prime, "d_prime", 0))
    lroc = float(np.average(below ** (2 * places - 1), weights=density))
    localized = float(np.average(below ** (places - 1), weights=density))
    # If the lesion does not win, each of the other 2M - 1 places is as likely to as any.
    auc = lroc + (1 - lroc) * (places - 1) / (2 * places - 1)
    return SearchTheory(auc, lroc, localized)
