"""The page that figures are drawn for. Planning reads this, so it imports nothing heavy."""

from typing import NamedTuple

TEX_POINTS_PER_INCH = 72.27


class PaperFormat(NamedTuple):
    """LaTeX's \\columnwidth and \\textwidth."""

    column_pt: float
    page_pt: float


# acmart's sigconf and sigplan, and IEEEtran's conference and journal.
PAPER_FORMATS = {
    "acm": PaperFormat(241.14749, 506.295),
    "sigplan": PaperFormat(240.94499, 505.89),
    "ieee": PaperFormat(252.0, 516.0),
}


class Style(NamedTuple):
    format: str = "acm"
    # The device's name above each figure. The caption has it either way.
    titles: bool = True

    def as_arguments(self) -> list[str]:
        return [self.format, "titles" if self.titles else "no-titles"]

    @staticmethod
    def from_arguments(paper_format: str = "acm", titles: str = "titles") -> "Style":
        return Style(paper_format, titles == "titles")
