"""Adding, changing and reading a workflow's cases. Pages and the API both come through here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.http import Http404
from pydantic import BaseModel

from designer.runs.traffic import added_up, renames
from designer.workflows.models import Workflow
from orchestration.cases import grids, sheets
from orchestration.cases.case import Case, require_room
from orchestration.drawing.tally import Tally

from .models import StoredCase

FORMATS = {
    "csv": (grids.as_csv, "text/csv; charset=utf-8"),
    "xlsx": (grids.as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


class Uploaded(BaseModel):
    added: int
    kept: int
    removed: int
    notes: list[str]


def cases_of(workflow: Workflow) -> list[StoredCase]:
    stored = StoredCase.objects.filter(workflow=workflow).select_related("latest__batch__revision")
    rows = list(stored.defer("latest__data", "latest__batch__revision__delta"))
    since = renames(workflow.head, (row.revision_number for row in rows))
    for row in rows:
        ids = since[row.revision_number]
        row.case = Case.model_validate_json(row.data).with_nodes(lambda node, ids=ids: ids.get(node, node))  # type: ignore[misc]
    return rows


def current(stored: StoredCase) -> Case:
    return _among(cases_of(stored.workflow), stored).case


def add(workflow: Workflow, case: Case) -> StoredCase:
    with locked(workflow) as rows:
        case = case.fitted_to(workflow.head.spec())
        require_room([*(row.case for row in rows), case])
        added = _row(workflow, case, _next_place(rows))
        added.save()
    return added


def change(stored: StoredCase, case: Case) -> StoredCase:
    """A new name keeps the case's result. Any other change clears it."""
    workflow = stored.workflow
    with locked(workflow) as rows:
        row, case = _among(rows, stored), case.fitted_to(workflow.head.spec())
        if row.case.model_copy(update={"name": case.name}) != case:
            row.latest = None
        row.case, row.data, row.revision_number = case, case.model_dump_json(), workflow.head.number
        require_room([each.case for each in rows])
        row.save()
    return row


def upload(workflow: Workflow, content: bytes, *, replace: bool) -> Uploaded:
    """All of the file or none of it. A case that is already there stays, with its result."""
    cases, notes = sheets.read_cases(content, workflow.head.spec())
    with locked(workflow) as rows:
        unmatched = defaultdict(list)
        for row in rows:
            unmatched[_identity(row.case)].append(row)
        kept, added = [], []
        for place, case in enumerate(cases, _next_place(rows)):
            if same := unmatched[_identity(case)]:
                kept.append(same.pop(0))
                kept[-1].place = place
            else:
                added.append(_row(workflow, case, place))
        removed = [row.id for same in unmatched.values() for row in same] if replace else []
        require_room([row.case for row in [*(kept if replace else rows), *added]])
        if replace:
            StoredCase.objects.filter(id__in=removed).delete()
            StoredCase.objects.bulk_update(kept, ["place"])
        StoredCase.objects.bulk_create(added)
    return Uploaded(added=len(added), kept=len(kept), removed=len(removed), notes=notes)


def download(workflow: Workflow, format: str) -> tuple[bytes, str]:
    """The file and its media type. Once cases have run, their latest results come with them."""
    rows = cases_of(workflow)
    results = [
        [row.latest.state, "\n".join(row.latest.faults)[:2000], row.latest.answer_line]
        if row.latest
        else [""] * 3
        for row in rows
    ]
    write, media_type = FORMATS[format]
    table = sheets.rows_of(
        [row.case for row in rows], workflow.head.spec(), results if any(map(any, results)) else []
    )
    return write(table), media_type


def coverage(workflow: Workflow, rows: Sequence[StoredCase]) -> Tally:
    """Where each case went when it last ran."""
    results = [row.latest for row in rows if row.latest]
    return added_up(workflow.head, [(result.batch.revision.number, result.tally) for result in results])


@contextmanager
def locked(workflow: Workflow) -> Iterator[list[StoredCase]]:
    with transaction.atomic():
        Workflow.objects.select_for_update(no_key=True).filter(id=workflow.id).exists()
        yield cases_of(workflow)


def _among(rows: Sequence[StoredCase], wanted: StoredCase) -> StoredCase:
    for row in rows:
        if row.id == wanted.id:
            return row
    raise Http404


def _identity(case: Case) -> str:
    return case.model_copy(update={"variables": dict(sorted(case.variables.items()))}).model_dump_json()


def _next_place(rows: Sequence[StoredCase]) -> int:
    return rows[-1].place + 1 if rows else 0


def _row(workflow: Workflow, case: Case, place: int) -> StoredCase:
    row = StoredCase(
        workflow=workflow, place=place, data=case.model_dump_json(), revision_number=workflow.head.number
    )
    row.case = case
    return row
