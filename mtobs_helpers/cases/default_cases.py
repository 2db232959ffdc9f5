"""Check an ensemble's default cases against its data."""

from ..ensemble import Ensemble
from ..validation import Floats, Ints
from .coordinates import whitened
from .groups import first_rows, members
from .levels import alarms
from .neighbours import relatives_p_value
from .repeats import is_coarse, repeated_rows
from .runs import Runs
from .sorting import is_sorted
from .twins import twins_p_value

#: Ensembles are often simulated by the thousand, so false alarms must be rarer than for tables.
_LEVEL = 1e-5


def require_independent_cases(ensemble: Ensemble) -> None:
    """Refuse an ensemble with no stated cases if it has repeats, shuffled twins or runs."""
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
    if alarms([p_value for p_value, _ in tests], _LEVEL).any():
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
        tests.append((relatives_p_value(residuals, cases), finding))
        tests.append((twins_p_value(centred, truth, cases), finding))
    return tests


def _refusal(finding: str) -> ValueError:
    """Return the error for an ensemble whose default cases are not independent."""
    return ValueError(
        f"{finding}, so the default cases are not independent; give the Ensemble a `case` that is "
        "equal for related images, or pass a table to mt.evaluate, which forms the cases itself"
    )
