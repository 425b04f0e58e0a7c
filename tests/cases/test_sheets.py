import csv
import re
from io import BytesIO, StringIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from orchestration.cases import grids
from orchestration.cases.case import Case
from orchestration.cases.sheets import read_cases, rows_of
from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec
from tests.cases.desk import DESK

ROWS = [
    ["Request", "Customer name", "Answered by", "Passes through", "Contains"],
    ['It hangs, then says "no"; help', "Zoë", "Tech support", "Triage, tech", "restart\nupdate"],
    ["My café’s bill is €20 too high", "", "BILLING", "", ""],
]
CASES = [
    Case(
        input=ROWS[1][0],
        variables={"customer": "Zoë"},
        answered_by="tech",
        passes_through=["triage", "tech"],
        contains=["restart", "update"],
    ),
    Case(input=ROWS[2][0], answered_by="billing"),
]
UNTIDY = [
    ["Tests, by the team"],
    [],
    ["", *map(str.upper, ROWS[0])],
    ["", *ROWS[1]],
    [""] * 6,
    ["", *ROWS[2], ""],
    [],
]
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "'=1", "a;=1+1", "a\n=1+1", "a\t=1", "#REF!"]


def as_text(rows, encoding="utf-8", **dialect):
    text = StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def as_book(*sheets):
    book, file = Workbook(), BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("rows", [ROWS, UNTIDY])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_csv_gives_the_same_cases_however_it_was_saved(spec, rows, delimiter, encoding):
    assert read_cases(as_text(rows, encoding, delimiter=delimiter), spec).cases == CASES


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_table_copied_with_its_code_fence_is_read_without_it(spec, newline):
    def fenced(*rows):
        return newline.join(["```csv", "Request,Answered by", *rows, "```", ""]).encode()

    assert read_cases(fenced("It hangs,tech"), spec) == ([Case(input="It hangs", answered_by="tech")], [])
    with pytest.raises(BadInput, match="Row 3: "):
        read_cases(fenced("It hangs,nobody"), spec)


def test_the_sheet_with_the_headings_is_the_one_that_is_read(spec):
    assert read_cases(as_book([["Read me"]], UNTIDY), spec) == (CASES, [])


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("12,5", "12.5"),
        ("1.250,75", "1250.75"),
        ("1,250.75", "1250.75"),
        ("1\xa0250", "1250"),
        ("0,125", "0.125"),
        ("-3.5", "-3.5"),
        ("0.125", "0.125"),
    ],
)
def test_numbers_are_read_as_their_writer_meant(spec, written, value):
    [case] = read_cases(f"Request;Largest refund\nHi;{written}".encode(), spec).cases
    assert case.variables == {"limit": value}


def test_what_is_left_out_is_told(spec):
    cases, notes = read_cases(b"Case,Request,Owner,limit\nBilling cases\n,Hi,Al\nTotal,,,7", spec)
    assert cases == [Case(input="Hi")]
    assert "“Owner”" in notes[0] and notes[1].endswith("2, 4.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "No column is headed “Request”"),
        (b"Request\n", "no cases"),
        (b"Request,Contians\nHi,x", "Did you mean “Contains”"),
        (b"Request,Contains,contains\nHi,x,y", "Two columns"),
        (b"Title\n\nRequest,Answered by\nHi,Tech support\nHo,Sales", "Row 5: .* no node called “Sales”"),
        (b"Request\nHello, there", "Row 2: A cell has no heading"),
        (b'Request\nHi\n"Never closed\nHo', "Row 3 has a quotation mark"),
        (b"Request;limit\nHi;1.250", "could be 1250 or a fraction"),
        (b"Request,limit\nHi,lots", "“Largest refund” must be a number"),
        (b"Request,Passes through,Never reaches\nHi,tech,tech", "both reached and never"),
        (b"Request\n" + b"x" * 32_001, "32,000 characters"),
        (b"Request\n" + b"Hi\n" * 1001, "1,000 cases"),
        (b"Request\n" + b"\n" * 20_000, "20,000 rows"),
        (b"x" * 10_000_001, "10 MB"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "neither an .xlsx file nor text"),
        (b"\xd0\xcf\x11\xe0\xa1", "old .xls"),
        (b"PK\x03\x04 cut off", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(spec, content, message):
    with pytest.raises(BadInput, match=message):
        read_cases(content, spec)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + b" " * 21_000_000, "unpacks to more than"),
        (lambda xml: xml.replace(b'<row r="3"', b'<row r="999999999"'), "20,000 rows"),
        (lambda xml: b'<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]>' + xml, "damaged"),
    ],
)
def test_a_small_workbook_that_would_swell_is_refused(spec, change, message):
    source, file = ZipFile(BytesIO(as_book(ROWS))), BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as swelling:
        for name in source.namelist():
            swelling.writestr(name, change(source.read(name)) if "sheet2" in name else source.read(name))
    assert len(file.getvalue()) < 100_000
    with pytest.raises(BadInput, match=message):
        read_cases(file.getvalue(), spec)


def test_no_downloaded_cell_is_a_formula(spec):
    cases = [Case(name=text, input=text) for text in FORMULAS]
    rows = rows_of(cases, spec, [["failed", "", text] for text in FORMULAS])
    cells = [cell for row in load_workbook(BytesIO(grids.as_xlsx(rows))).active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert not re.search(r'(^|[;\t\n]|,")"?[=+\-@]', grids.as_csv(rows).decode("utf-8-sig"))
    for write in (grids.as_csv, grids.as_xlsx):
        assert read_cases(write(rows), spec) == (cases, [])


TEXT = st.lists(
    st.text(max_size=5) | st.sampled_from([*FORMULAS, *"\"',;\r\n\t ", "007", "Request"]), max_size=4
).map("".join)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(TEXT, TEXT, TEXT, TEXT), min_size=1, max_size=3))
def test_a_download_uploads_to_the_same_cases(texts):
    # Its names are as awkward as can be: an input called as a heading is, and two nodes of one name.
    nodes = DESK["nodes"] | {"tech": {"name": "Billing"}, "send": {"name": "Print, then post"}}
    spec = WorkflowSpec.model_validate(
        {"nodes": nodes, "inputs": {"name": {"label": "Contains", "default": ""}}}
    )
    cases = [
        Case(name=a, input=f"{b}.", variables={"name": c}, contains=[d], passes_through=["tech", "send"])
        for a, b, c, d in texts
    ]
    for write in (grids.as_csv, grids.as_xlsx):
        assert read_cases(write(rows_of(cases, spec)), spec) == (cases, [])
