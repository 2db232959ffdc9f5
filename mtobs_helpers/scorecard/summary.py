"""The scorecard in a few lines: which findings held, and which did not."""

from collections import Counter
from collections.abc import Mapping, Sequence

from .claims import Claim, Verdict

_OUTCOMES = ("Held", "Held in part", "Undecided", "Failed in part", "Did not hold", "Not tested")


def overview(findings: Mapping[str, Sequence[Claim]]) -> str:
    """Sort findings by how their tests came out.

    Parameters
    ----------
    findings : mapping of str to sequence of Claim
        Each finding, as a clause, with the rows that test it. See `judge_study`.

    Returns
    -------
    str
        A Markdown list, with an item for each outcome that occurred. A finding has held only if
        all its tests passed, and did not hold only if all failed. A calibrated match is no test.
    """
    groups: dict[str, list[str]] = {outcome: [] for outcome in _OUTCOMES}
    for finding, claims in findings.items():
        tests = [c.verdict for c in claims if c.rule and c.verdict != Verdict.CALIBRATED]
        outcome, count = _outcome(tests)
        groups[outcome].append(f"{finding} ({count} of {len(tests)} tests)" if count else finding)
    items = [f"- **{title}:** {'; '.join(group)}." for title, group in groups.items() if group]
    return "\n".join(items)


def _outcome(tests: Sequence[Verdict]) -> tuple[str, int]:
    """Return a finding's outcome, and for a partial one the number of tests that had it."""
    count = Counter(tests)
    passed, failed = count[Verdict.REPRODUCED], count[Verdict.NOT_REPRODUCED]
    if passed:
        return ("Held", 0) if passed == len(tests) else ("Held in part", passed)
    if failed:
        return ("Did not hold", 0) if failed == len(tests) else ("Failed in part", failed)
    return ("Undecided" if tests else "Not tested"), 0
