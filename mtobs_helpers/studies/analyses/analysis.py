"""What every analysis has in common."""

from ...report.section import Section
from ..results import Results

#: The level of every test whose outcome the answer states.
LEVEL = 0.05


class Analysis(Section):
    """A section that is worked out from a study's results."""

    def __init__(self, results: Results) -> None:
        self.results, self.study = results, results.study

    def applies(self) -> bool:
        """Say whether this study has the section."""
        return True

    def of_the_best(self, preposition: str) -> str:
        """Return " of A" or the like for a caption, if A is the best of several conditions."""
        ranking = self.results.ranking()
        return f" {preposition} {ranking[0]}" if len(ranking) > 1 else ""
