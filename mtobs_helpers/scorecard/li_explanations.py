"""Why is the single template further behind for Tc than for Tl? The paper's two explanations."""

import pandas as pd

from ..metrics.estimate import symmetric_estimate
from .claims import Claim, brief, published
from .rules import inside, inside_in_words

#: An explanation must account for this share of the paper's difference between the isotopes.
_SHARE = 0.2


def explanations(summary: pd.DataFrame) -> list[Claim]:
    """Test that giving Tc the activity or the liver of Tl shrinks the pooled strategy's lead.

    Parameters
    ----------
    summary : pandas.DataFrame
        As from `factorial_summary`.

    Returns
    -------
    list of Claim
        A row for the activity, and one for the liver.
    """
    leads = published()["li"]["pooled_minus_single"]
    difference = leads["Tc"][0] - leads["Tl"][0]
    causes = {
        "its 1.97 times higher activity": summary[summary["dose"] == "full / 1.97"].iloc[0],
        "its 1.29 times brighter liver": summary[summary["liver"] == "usual / 1.29"].iloc[0],
    }
    claims = []
    for cause, row in causes.items():
        shrinkage = symmetric_estimate(summary["lead"].iloc[0] - row["lead"], row["lead_change_se"])
        claim = Claim(
            where="Section IV.C",
            claim=f"Pooled's larger lead for Tc comes partly from {cause}",
            paper=f"Tc's lead exceeds Tl's by {difference:.3f}",
            ours=f"without it the lead shrinks by {brief(shrinkage, 4)}",
            verdict=inside(shrinkage, low=_SHARE * difference),
            rule="In the factorial experiment of chapter 9, removing that cause alone shrinks "
            "pooled's lead over single. The whole interval is above a fifth of the paper's "
            f"difference of {difference:.3f} between the isotopes.",
            reason=f"Without that cause the lead shrinks by {brief(shrinkage, 4)}, "
            f"{inside_in_words(shrinkage, _SHARE * difference)}.",
        )
        claims.append(claim)
    return claims
