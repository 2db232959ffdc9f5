"""The many ways to write one label, one truth, or nothing at all."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from decimal import Decimal

from .header import column_key

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,4})?", re.ASCII)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
#: How R, NumPy, pandas, MATLAB, Excel, SQL and SAS write a missing value. "Na" is sodium, and
#: "none" may be the condition without a filter.
_MARKERS = """
    NA na N/A n/a N.A. n.a. <NA> NaN nan NAN -nan NaT <missing> <undefined> #N/A #NV
    NULL null . -- ?
"""
MISSING = frozenset(["", *_MARKERS.split()])
#: These can name a condition, but never a patient.
NO_CASE = frozenset(["none", "unknown", "missing", "-", "\N{EN DASH}", "\N{EM DASH}"])

#: Words for signal-absent and signal-present. The last are Excel's FALSE and TRUE abroad.
_TRUTHS = """
    0/1 false/true f/t no/yes n/y absent/present signal-absent/signal-present sa/sp h0/h1
    lesion-absent/lesion-present defect-absent/defect-present negative/positive neg/pos
    normal/abnormal healthy/diseased noise/signal no-signal/signal no-lesion/lesion
    falsch/wahr faux/vrai falso/verdadero falso/vero falso/verdadeiro onwaar/waar
"""
_TRUTH_OF = {
    column_key(word): truth
    for pair in _TRUTHS.split()
    for truth, word in enumerate(pair.split("/"))
}
#: These say how a trial went, and nothing of whether there was a signal.
_OUTCOME_OF = {"incorrect": 0, "wrong": 0, "miss": 0, "correct": 1, "right": 1, "hit": 1}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{3,}")
_ROUNDED_IDENTIFIER = re.compile(r"\d[.,]\d{3,4}[1-9]E\+(1[1-9]|[2-9]\d)", re.ASCII)
#: What is left of a character that was once read in the wrong encoding, such as "Âµ" of "µ".
_GARBLED = re.compile("[ÂÃÎÐÑ][¡-¿]|â€|[\x80-\x9f]|\N{REPLACEMENT CHARACTER}")
#: Beyond this power of ten, "12e345" is a code and not a number.
_LARGEST_EXPONENT = 30


class SpellingError(ValueError):
    """A label that cannot be understood."""

    def __init__(self, written: str, problem: str) -> None:
        super().__init__(f"{written!r} {problem}")
        self.written = written


def _tidy(written: str) -> str:
    """Drop stray spaces and marks of no width, and write digits and the minus sign in ASCII."""
    if not written.isascii():
        visible = (c for c in written if unicodedata.category(c) != "Cf")
        written = "".join(str(unicodedata.decimal(c, c)) for c in visible)
        written = unicodedata.normalize("NFC", written).replace("\N{MINUS SIGN}", "-")
    return " ".join(written.split())


def _plain_number(label: str) -> str | None:
    """Return the number in its shortest spelling without an exponent, or None for other text."""
    if not NUMBER.fullmatch(label):
        return None
    if label.isdigit():
        return label.lstrip("0") or "0"
    number = Decimal(label.replace(",", "."))
    if abs(number.adjusted()) > _LARGEST_EXPONENT and "e" in label.lower():
        return None
    if number != number.to_integral_value():
        # NumPy writes 0.1 as 1.000000000000000056e-01. Digits that no float explains are kept.
        decimals = len(number.as_tuple().digits) - 1
        if Decimal(f"{float(number):.{decimals}e}") == number:
            number = Decimal(repr(float(number)))
    whole, _, fraction = f"{number:f}".partition(".")
    return f"{whole}.{fraction}".rstrip("0").rstrip(".") if number else "0"


def label_key(written: object) -> str:
    """Return what all spellings of a label have in common, to find one that a user names.

    Examples
    --------
    >>> label_key("0,50"), label_key(5e-1), label_key(" Low  dose")
    ('0.5', '0.5', 'low dose')
    """
    label = _tidy(str(written))
    return _plain_number(label) or label.casefold()


def truth_of(label: str, column: str) -> int | None:
    """Return 0 or 1 for a canonical label that can only mean no or yes in this column."""
    words = _TRUTH_OF if column == "truth" else _TRUTH_OF | _OUTCOME_OF
    return None if label.startswith("-") else words.get(column_key(label))


def _are_version_numbers(labels: Collection[str]) -> bool:
    """Say whether labels count on from 1.9 to 1.10, as versions and patients' scans do."""
    stems = (label[:-3] for label in labels if label.endswith(".10") and label[0] in "123456789")
    return any(
        f"{stem}.9" in labels and (f"{stem}.90" not in labels or f"{stem}.89" in labels)
        for stem in stems
    )


def _numbers(labels: Collection[str], thousands_marks: str) -> dict[str, str]:
    """Return the plain spelling of each label that is certainly a number."""
    numbers = {label: plain for label in labels if (plain := _plain_number(label))}
    if _are_version_numbers(labels):
        return {k: plain for k, plain in numbers.items() if not re.fullmatch(r"\d+\.[1-9]\d*", k)}
    for mark in thousands_marks:
        marked = [label for label in numbers if mark in label]
        if all(map(THOUSANDS.fullmatch, marked)):
            readings = {label: {numbers.pop(label), label.replace(mark, "")} for label in marked}
            others = set(numbers.values())
            for label in marked:
                if same := readings[label] & others:
                    problem = f"may or may not be the label {min(same)}; spell all numbers alike"
                    raise SpellingError(label, problem)
    spellings = Counter(numbers.values())
    twice = [label for label, plain in numbers.items() if spellings[plain] > 1]
    if twice and all(re.fullmatch(r"[1-9]\d*\.10?", label) for label in twice):
        label = max(twice, key=len)
        problem = (
            f"and {label[:-1]!r} may be one number or two names; spell them alike, or put a "
            "letter before each"
        )
        raise SpellingError(label, problem)
    return numbers


def _check_label(written: str, label: str) -> None:
    """Refuse a label that a wrong encoding or a spreadsheet has damaged."""
    if _GARBLED.search(label):
        problem = "is garbled; give the table's --encoding, or type it again and save it as UTF-8"
        raise SpellingError(written, problem)
    if not label.isprintable():
        raise SpellingError(written, "holds an invisible character; remove it")
    if _SPREADSHEET_ERROR.fullmatch(label):
        raise SpellingError(written, "is a spreadsheet's error; mend the formula")
    if _ROUNDED_IDENTIFIER.fullmatch(label):
        problem = "has lost digits in a spreadsheet; enter the labels again, formatted as text"
        raise SpellingError(written, problem)


def canonical_labels(counts: Counter[str], thousands_marks: str) -> dict[str, str]:
    """Return the label for each spelling in a column, whatever the order of its rows.

    A number gets its plain spelling, and other text the commonest of its spellings.
    `thousands_marks` are those that could be either decimal or between thousands in this table.
    """
    tidy = {written: _tidy(written) for written in counts}
    uses: Counter[str] = Counter()
    for written, label in tidy.items():
        _check_label(written, label)
        uses[label] += counts[written]
    numbers = _numbers(uses, thousands_marks)
    commonest: dict[str, str] = {}
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        commonest.setdefault(label.casefold(), label)
    return {
        written: numbers.get(label) or commonest[label.casefold()]
        for written, label in tidy.items()
    }
