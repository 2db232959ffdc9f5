"""How much evidence of dependence is enough to act on."""

import numpy as np

from ..validation import Mask

#: The most that one check, over all parts of a study, may raise false alarms.
LEVEL = 3e-4
#: Once a check has fired in one part of a study, this much evidence suffices in the others.
LENIENT_LEVEL = 0.01
#: The level for runs in a table that states no cases. A false alarm only widens the intervals.
LAX_LEVEL = 0.05


def alarms(chances: list[float], level: float = LEVEL) -> Mask:
    """Say which parts of a study show dependence, given the p-value of each.

    One part may show it strongly, or all of them fairly well. The smallest p-value times their
    number, and e times their geometric mean, are p-values however the parts depend on each other.
    """
    values = np.maximum(chances, 1e-300)
    if len(values) == 0:
        return np.zeros(0, bool)
    overall = min(len(values) * values.min(), np.e * np.exp(np.log(values).mean()))
    return (values < max(level, LENIENT_LEVEL)) & (overall < level)
