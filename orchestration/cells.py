"""Keeps text in a CSV file from being taken for a formula."""

import re

# Wherever a cell could begin, even for a spreadsheet that splits the file at another delimiter.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[' ]*[=+\-@])")
DEFUSED = re.compile(r"(^|[;\t\r\n])'(?=[' ]*[=+\-@])")


def defused(text: str) -> str:
    return FORMULA.sub(r"\1'", text)


def restored(cell: str) -> str:
    return DEFUSED.sub(r"\1", cell)
