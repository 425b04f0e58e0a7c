"""CSV and xlsx files as rows of text. No cell that is written can become a formula."""

import csv
import warnings
from collections.abc import Callable, Sequence
from datetime import datetime, time
from io import BytesIO, StringIO
from itertools import islice
from typing import Any, NamedTuple
from zipfile import ZipFile

from orchestration.cells import defused, restored
from orchestration.errors import BadInput
from orchestration.formats.reading import MEGABYTE, require_size, without_fence

MAX_UNPACKED_BYTES = 20 * MEGABYTE
MAX_ROWS = 20_000  # With the empty ones, over all sheets.
MAX_COLUMNS = 200
DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
OLD_EXCEL = b"\xd0\xcf\x11\xe0"

Rows = list[list[str]]


class Grid(NamedTuple):
    rows: Rows
    notes: Sequence[str] = ()
    has_decimal_comma: bool = False


def read(content: bytes, fit: Callable[[Rows], int]) -> Grid:
    """`fit` scores rows by their headings, which settles the sheet of a workbook and a CSV's delimiter."""
    require_size(len(content))
    if content.startswith(OLD_EXCEL):
        raise BadInput("This is an old .xls file, or has a password. Save it as plain .xlsx or CSV.")
    if not content.startswith(b"PK\x03\x04"):
        return _read_csv(content, fit)
    sheets = _read_xlsx(content)
    best = max(sheets, key=lambda name: fit(sheets[name]), default="")
    others = any(fit(rows) for name, rows in sheets.items() if name != best)
    return Grid(sheets.get(best, []), [f"Only the sheet “{best}” was read."] if others else [])


def _read_csv(content: bytes, fit: Callable[[Rows], int]) -> Grid:
    from charset_normalizer import from_bytes

    decoded = from_bytes(content, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise BadInput("This is neither an .xlsx file nor text. Save it as .xlsx, or as CSV in UTF-8.")
    # csv.Sniffer gives up on a title row, and takes the commas of sentences for delimiters.
    delimiter = max(
        DELIMITERS, key=lambda each: fit(list(csv.reader(text[:20_000].splitlines(), delimiter=each)))
    )
    rows: Rows = []
    try:
        reader = csv.reader(
            StringIO(without_fence(text), newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        for row in islice(reader, MAX_ROWS + 1):
            rows.append([restored(cell) for cell in row[: MAX_COLUMNS + 1]])
    except csv.Error:
        raise BadInput(
            f"Row {len(rows) + 1} has a quotation mark out of place, or a cell that is too long. "
            'Inside a quoted cell, write " as "".'
        ) from None
    _require_few(len(rows))
    note = "The file was read as Western European text. If letters look wrong, save it as “CSV UTF-8”."
    return Grid(rows, [note] if decoded.encoding == "cp1252" else [], delimiter == ";")


def _read_xlsx(content: bytes) -> dict[str, Rows]:
    from openpyxl import load_workbook

    sheets: dict[str, Rows] = {}
    try:
        # zipfile never unpacks more than a member claims to hold.
        if sum(member.file_size for member in ZipFile(BytesIO(content)).infolist()) > MAX_UNPACKED_BYTES:
            raise BadInput(
                f"This workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB."
            )
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for sheet in load_workbook(BytesIO(content), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()
                    rows = islice(sheet.iter_rows(max_col=MAX_COLUMNS + 1, values_only=True), MAX_ROWS + 1)
                    sheets[sheet.title] = [
                        ["" if cell is None else _text(cell) for cell in row] for row in rows
                    ]
                    _require_few(sum(map(len, sheets.values())))
    except BadInput:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML readers raise.
        raise BadInput(
            "This is not an .xlsx workbook, or it is damaged. Save it again as .xlsx or CSV."
        ) from None
    return sheets


def _text(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value).replace("_x000D_", "\r")


def _require_few(rows: int) -> None:
    if rows > MAX_ROWS:
        raise BadInput(f"This file has more than the limit of {MAX_ROWS:,} rows, counting empty ones.")


def as_csv(rows: Rows) -> bytes:
    """An apostrophe keeps a cell from being a formula. Reading takes it off again."""
    text = StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(defused, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(rows: Rows) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Cases")
    sheet.freeze_panes = "A2"
    for column in range(len(rows[0])):
        sheet.column_dimensions[get_column_letter(column + 1)].width = 30
    wrapped = Alignment(wrap_text=True, vertical="top")
    for row in rows:
        cells = [WriteOnlyCell(sheet, text) for text in row]
        for cell in cells:
            cell.data_type, cell.quotePrefix, cell.alignment = "s", True, wrapped
            if row is rows[0]:
                cell.font = Font(bold=True)
        sheet.append(cells)
    file = BytesIO()
    book.save(file)
    return file.getvalue()
