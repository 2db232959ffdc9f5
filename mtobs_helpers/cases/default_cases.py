"""Check an ensemble's default cases against its data."""

from ..ensemble import Ensemble
from ..validation import Floats, Ints
from .coordinates import whitened
from .groups import first_rows, members
from .levels import LEVEL, alarms
from .likeness import chance_of_likeness
from .neighbours import chance_of_relatives
from .repeats import is_coarse, repeated_rows
from .runs import Runs
from .sorting import is_sorted

#: Ensembles are often simulated by the thousand, so false alarms must be rarer than for tables.
_LEVEL = LEVEL / 30


def require_independent_cases(ensemble: Ensemble) -> None:
    """Refuse an ensemble that was given no cases, if its data contradict the default ones.

    Raises
    ------
    ValueError
        If rows are repeated, if twins are out of order, or if consecutive rows are correlated.
    """
    if ensemble.has_stated_cases:
        return
    features, cases = ensemble.features, ensemble.case_index
    leaders = first_rows(repeated_rows(features)[0])
    if (strays := cases != cases[leaders]).any():
        row = strays.argmax()
        raise _refusal(f"rows {leaders[row]} and {row} of the features are identical")
    tests = []
    for rows in ensemble.members:
        tests += _tests(features[rows], ensemble.truth[rows], cases[rows])
    if alarms([chance for chance, _ in tests], _LEVEL).any():
        raise _refusal(min(tests)[1])


def _tests(features: Floats, truth: Ints, cases: Ints) -> list[tuple[float, str]]:
    """Return the p-value of each test on one sub-ensemble, with what it would have found."""
    residuals, centred = whitened(features, truth)
    if residuals.size == 0:
        return []
    absent, present = (
        [] if is_sorted(features[rows]) else [residuals[rows]] for rows in members(truth)
    )
    finding = "neighbouring rows are correlated, like adjacent slices of a scan"
    runs = Runs(absent, present)
    tests = [(runs.p_value if runs.is_clear else 1.0, finding)]
    if residuals.shape[1] <= len(features) / 2 and not is_coarse(features):
        finding = "some images are as alike as twins or images of one patient, but not in order"
        tests.append((chance_of_relatives(residuals, cases), finding))
        tests.append((chance_of_likeness(centred, truth, cases), finding))
    return tests


def _refusal(finding: str) -> ValueError:
    return ValueError(
        f"{finding}, so the default cases are not independent; give the Ensemble a `case` that is "
        "equal for related images, or pass a table to mt.evaluate, which forms the cases itself"
    )
