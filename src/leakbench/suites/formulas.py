"""Escapes text for a CSV file, so that a spreadsheet does not run it as a formula."""

import re

# Some spreadsheets start a new cell at each semicolon or tab, whatever the quotes.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")


def escape_formulas(cell: str) -> str:
    return _FORMULA.sub(r"\1'", cell)
