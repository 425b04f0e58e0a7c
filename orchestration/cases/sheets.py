"""Cases as a table: a row for each case, and a column for each input and kind of expectation."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from orchestration.engine.values import shorten
from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec

from . import grids
from .case import HEADINGS, MAX_CASES, Case, clean, nodes_called, plain_words, require_room

HEADINGS_WITHIN_ROWS = 30
OTHER_HEADINGS = {
    "input": ["question", "prompt", "message"],
    "name": ["title", "test", "test case", "case name"],
    "answered_by": ["who answers"],
    "judge": ["criterion", "criteria"],
    "contains": ["must contain", "answer contains"],
    "lacks": ["must not contain"],
}
# A download of results has these as well, and can be uploaded as it is.
RESULT_HEADINGS = ["Result", "Why", "Answer"]
EITHER_WAY = re.compile(r"([-+]?[1-9]\d{0,2})([.,])(\d{3})")
NUMBERS = [
    re.compile(r"([-+]?[1-9]\d{0,2}(?:[,\s'’]\d{3})+)(?:\.(\d+))?"),
    re.compile(r"([-+]?(?:\d+|[1-9]\d{0,2}(?:[.\s]\d{3})+))(?:,(\d+))?"),
]


class Column(NamedTuple):
    field: str
    variable: str = ""


class Sheet(NamedTuple):
    cases: list[Case]
    notes: list[str]


def read_cases(content: bytes, workflow: WorkflowSpec, defaults: Mapping[str, Any] = {}) -> Sheet:
    """Every row as a case that fits the workflow, or BadInput that names the first row that does not."""
    known = _columns_by_heading(workflow)

    def recognised(row: list[str]) -> int:
        return len({known.get(_heading(cell)) for cell in row[: grids.MAX_COLUMNS] if cell} - {None})

    grid = grids.read(content, lambda rows: max(map(recognised, rows[:HEADINGS_WITHIN_ROWS]), default=0))
    top = max(grid.rows[:HEADINGS_WITHIN_ROWS], key=recognised, default=[])
    columns, notes = _columns_of(top, known)
    cases, captions, start = [], [], grid.rows.index(top) + 1
    for number, row in enumerate(grid.rows[start:], start + 1):
        cells = {
            columns[place]: text
            for place, cell in enumerate(row)
            if place in columns and (text := clean(cell))
        }
        try:
            if any(text.strip() and (place >= len(top) or not top[place]) for place, text in enumerate(row)):
                raise BadInput(
                    "A cell has no heading above it. Add one, or put quotes around text with commas."
                )
            if cells and _is_a_caption(cells):
                captions.append(number)
            elif cells and row != top:
                cases.append(_case(cells, defaults, workflow, grid.has_decimal_comma))
        except BadInput as error:
            raise BadInput(f"Row {number}: {error}") from None
        if len(cases) > MAX_CASES:
            raise BadInput(f"This file has more than the limit of {MAX_CASES:,} cases.")
    if not cases:
        raise BadInput("This file has headings, but no cases under them.")
    require_room(cases)
    if captions:
        notes.append(
            f"These rows have no request, and were left out: {shorten(', '.join(map(str, captions)))}."
        )
    return Sheet(cases, [*grid.notes, *notes])


def _heading(text: str) -> str:
    return plain_words(text[:300].replace("-", " ")).strip(' :*?#"\ufeff')


def _columns_by_heading(workflow: WorkflowSpec) -> dict[str, Column]:
    """Later entries win: our headings, then the workflow's own names, then other spellings of ours."""
    known = {text: Column(field) for field in HEADINGS for text in [field, *OTHER_HEADINGS.get(field, ())]}
    labels = {field.label: name for name, field in workflow.inputs.items() if field.label}
    for text, name in [*labels.items(), *((name, name) for name in [*workflow.variables, *workflow.inputs])]:
        known[text] = known[f"Input: {text}"] = Column("variables", name)
    ours = {text: Column(field) for field, text in HEADINGS.items()}
    return {_heading(text): column for text, column in [*known.items(), *ours.items()] if _heading(text)}


def _columns_of(top: list[str], known: Mapping[str, Column]) -> tuple[dict[int, Column], list[str]]:
    columns = {place: known[_heading(text)] for place, text in enumerate(top) if _heading(text) in known}
    if not any(column.field in ("input", "variables") for column in columns.values()):
        raise BadInput(
            "No column is headed “Request”. Put a row of headings above the cases, "
            "such as: Request, Answered by, Contains."
        )
    if any(top[grids.MAX_COLUMNS :]):
        raise BadInput(f"This file has more than the limit of {grids.MAX_COLUMNS} columns.")
    notes, seen = [], set()
    for place, text in enumerate(map(str.strip, top)):
        if column := columns.get(place):
            if column in seen:
                raise BadInput(f"Two columns mean “{text}”. Keep one, with a line for each value.")
            seen.add(column)
        elif text and text not in RESULT_HEADINGS:
            # A mistyped expectation that was left out would let every case pass.
            if close := get_close_matches(_heading(text), known, 1, 0.85):
                raise BadInput(f"The column “{text}” is not known. Did you mean “{close[0].capitalize()}”?")
            notes.append(f"The column “{shorten(text, 60)}” is not known, and was left out.")
    return columns, notes


def _case(
    cells: Mapping[Column, str], defaults: Mapping[str, Any], workflow: WorkflowSpec, has_decimal_comma: bool
) -> Case:
    fields = {column.field: text for column, text in cells.items() if not column.variable}
    variables = {column.variable: text for column, text in cells.items() if column.variable}
    for name, field in workflow.inputs.items():
        if name in variables and field.type in ("number", "whole_number"):
            variables[name] = _number(variables[name], has_decimal_comma)
    return Case.model_validate({**fields, "variables": {**defaults, **variables}}).fitted_to(workflow)


def _number(text: str, has_decimal_comma: bool) -> str:
    """Without thousands separators, and with a point. What could be read in two ways is refused."""
    if (either := EITHER_WAY.fullmatch(text)) and (has_decimal_comma or either[2] == ","):
        raise BadInput(
            f"“{text}” could be {either[1]}{either[3]} or a fraction. "
            f"Write it without the “{either[2]}”, or with four decimals."
        )
    for spelling in NUMBERS:
        if not either and (parts := spelling.fullmatch(text)):
            return re.sub(r"[^-\d]", "", parts[1]) + (f".{parts[2]}" if parts[2] else "")
    return text


def _is_a_caption(cells: Mapping[Column, str]) -> bool:
    """A row such as “Billing cases” or “Total”, which has a name but asks and expects nothing."""
    name = cells.get(Column("name"), "")
    rest = [column for column in cells if column.field != "name"]
    return not rest or (plain_words(name) == "total" and all(column.variable for column in rest))


def rows_of(
    cases: Sequence[Case], workflow: WorkflowSpec, results: Sequence[Sequence[str]] = ()
) -> grids.Rows:
    """`results` holds each case's cells under RESULT_HEADINGS."""
    known = _columns_by_heading(workflow)
    names = list(dict.fromkeys([*workflow.inputs, *(name for case in cases for name in case.variables)]))

    def heading_of(name: str) -> str:
        label = clean(workflow.inputs[name].label) if name in workflow.inputs else ""
        is_clear = known.get(_heading(label)) == Column("variables", name) and "\n" not in label
        return label if is_clear else f"Input: {name}"

    def readable(node: str) -> str:
        name = clean(workflow.name_of(node))
        return name if "\n" not in name and nodes_called(workflow, name) == [node] else node

    before, after = list(HEADINGS)[:2], list(HEADINGS)[2:]
    rows = [[*map(HEADINGS.__getitem__, before), *map(heading_of, names), *map(HEADINGS.__getitem__, after)]]
    for case in (case.with_nodes(readable) for case in cases):
        values = [case.variables.get(name, "") for name in names]
        rows.append([*map(case.cell, before), *values, *map(case.cell, after)])
    if not results or any(_heading(text) in known for text in RESULT_HEADINGS):
        return rows
    return [[*row, *map(clean, more)] for row, more in zip(rows, [RESULT_HEADINGS, *results], strict=True)]
