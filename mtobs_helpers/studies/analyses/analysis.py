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
