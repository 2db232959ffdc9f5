"""The rows put together, on small studies."""

import pytest

from mtobs_helpers import scorecard, spect
from mtobs_helpers.scorecard import li
from mtobs_helpers.scorecard.claims import Claim, Verdict


def judged(cases, defects, cutoffs):
    """Judge a part of the clinical study, with two iterations. Indices choose the rest."""
    shipped, grid = spect.load_study().subset(cases), {"iterations": [2, 3]}
    changes = {
        "processing": {"cutoffs": [shipped.parameters.processing.cutoffs[k] for k in cutoffs]},
        "defects": [shipped.parameters.defects[k].model_dump() for k in defects],
    }
    parameters = shipped.parameters.updated({"Tc": grid, "Tl": grid, **changes})
    kept = {"Tc_iteration": [1, 2], "Tl_iteration": [1, 2], "cutoff": cutoffs, "defect": defects}
    dataset = shipped.dataset.isel(kept).assign_attrs(parameters=parameters.model_dump_json())
    study = spect.Study(dataset)
    sweeps = {name: scorecard.sweep_study(study, name, 20, 0) for name in spect.ISOTOPES}
    return scorecard.judge_study(study, sweeps)


def test_a_study_with_one_defect_and_another_grid_gets_verdicts_and_no_credit_for_table_vi():
    verdicts = {}
    for claims in judged(16, defects=[4], cutoffs=[2]).values():  # a hard type: no AUC is near 1
        for claim in claims:
            verdicts.setdefault(claim.where, set()).add(claim.verdict)
    for where in ("Table VI", "Fig. 11", "Fig. 12", "Fig. 13"):
        assert verdicts[where] == {"cannot be tested here"}
    for where in ("Fig. 7", "Fig. 9", "Table IV", "Table V"):  # one type: the strategies are one
        assert verdicts[where] == {"not reproduced"}


def test_the_smallest_study_rules_out_nothing_by_its_luck_in_choosing_settings():
    findings = judged(12, defects=list(range(6)), cutoffs=[1, 2, 3])
    _, *gains = findings["each defect type behaves as in Table VI"]
    assert "not reproduced" not in [claim.verdict for claim in gains]
    assert [claim.verdict for claim in findings[li.MAIN_FINDING]] == ["too close to call"] * 2
    for claims in findings.values():
        assert all(claim.reason[0].isupper() and claim.reason[-1] == "." for claim in claims)


@pytest.mark.parametrize(
    ("cases", "undecided"), [(54, "cannot be tested here"), (1080, "not reproduced")]
)
def test_spect_findings_keeps_to_four_verdicts(monkeypatch, cases, undecided):
    rows = [Claim("", "", "", "", each, "A rule.") for each in ("reproduced", Verdict.TOO_CLOSE)]
    monkeypatch.setattr(li, "judge_study", lambda study, sweeps: {"a finding": rows})
    claims = scorecard.spect_claims(spect.load_study().subset(cases), {})
    assert [claim.verdict for claim in claims] == ["reproduced", undecided]
