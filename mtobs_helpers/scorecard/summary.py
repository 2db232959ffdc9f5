"""The scorecard as Markdown: an overview, the rows, and the rules that they link to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from .claims import Claim, Verdict

#: The PDF's font has all of these.
MARKS = {
    Verdict.REPRODUCED: "✓",
    Verdict.NOT_REPRODUCED: "✗",
    Verdict.TOO_CLOSE: "?",
    Verdict.CALIBRATED: "≈",
    Verdict.UNTESTABLE: "○",
}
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


def number_rules(claims: Iterable[Claim]) -> dict[str, int]:
    """Number the distinct rules of some rows, from 1.

    Parameters
    ----------
    claims : iterable of Claim
        All the rows of a page, in its order.

    Returns
    -------
    dict of str to int
        The number of each rule's text.
    """
    distinct = dict.fromkeys(claim.rule for claim in claims if claim.rule)
    return {rule: number for number, rule in enumerate(distinct, start=1)}


def verdict_table(claims: Iterable[Claim], rules: Mapping[str, int]) -> str:
    """Write rows as a table: a mark, then the claim, its verdict, the reason and the rule.

    Parameters
    ----------
    claims : iterable of Claim
        The rows.
    rules : mapping of str to int
        As from `number_rules`.

    Returns
    -------
    str
        Markdown, whose links lead into `rule_list`.
    """
    lines = ["| | Claim, verdict and reason |", "| :-: | :-- |"]
    for c in claims:
        link = f" [Rule {rules[c.rule]}](#rule-{rules[c.rule]})." if c.rule else ""
        text = f"**{c.claim}** ({c.where}). *{c.verdict.capitalize()}.* {c.reason}{link}"
        lines.append(f"| {MARKS[c.verdict]} | {text} |")
    return "\n".join(lines)


def rule_list(rules: Mapping[str, int]) -> str:
    """Write out the rules, each as the target of a link.

    Parameters
    ----------
    rules : mapping of str to int
        As from `number_rules`.

    Returns
    -------
    str
        Markdown.
    """
    return "\n\n".join(f"(rule-{n})=\n**Rule {n}.** {rule}" for rule, n in rules.items())
