"""What was tuned to the paper, and which verdicts therefore earn no credit."""

from dataclasses import replace

from ..spect import Study
from .claims import Claim, Verdict

#: How near each population's calibration aimed to bring the six AUCs of Table VI.
GOALS = {"paper": 0.04, "clinical": 0.05}


def without_credit(claim: Claim, study: Study) -> Claim:
    """Mark a row that tuning to Table VI would bring about. It earns no credit, and a miss stays.

    With other physics than the book's, we cannot know whether the study was tuned.
    """
    met = claim.verdict == Verdict.REPRODUCED
    if study.population:
        reason = f"{claim.reason} This result depends on the six AUCs that we tuned."
        return replace(claim, reason=reason, verdict=Verdict.CALIBRATED if met else claim.verdict)
    if met:
        reason = f"{claim.reason} But this study may have been tuned to Table VI."
        return replace(claim, reason=reason, verdict=Verdict.UNTESTABLE, rule="")
    return claim


def tuning(study: Study) -> str:
    """Say which numbers of a study were tuned to the paper.

    Parameters
    ----------
    study : spect.Study
        The simulation.

    Returns
    -------
    str
        Markdown. It names the calibrated parameters only for one of the book's populations.
    """
    if not study.population:
        return (
            "This study's physics differ from the book's, so the book's calibration is not its "
            "own, and we cannot tell what was tuned. A match that tuning to Table VI would give "
            "counts as no test."
        )
    table = study.parameters.table()
    tuned = table[table["source"] == "calibrated"]
    numbers = [f"`{name}` = {row['value']} ({row['meaning']})" for name, row in tuned.iterrows()]
    text = (
        "The simulation was tuned to one column of the paper: the six Tc AUCs at the pooled "
        f"strategy's best setting, in Table VI. The tuned parameters are {'; '.join(numbers)}."
    )
    if study.population == "paper":
        text += (
            " The small trials that chose these values also showed each strategy's best Tc setting."
            " So the Tc rows are a check on more cases, not a blind test. Tl had no part in them."
        )
    return text
