import time
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db import connection
from django.http import HttpResponse
from ninja import Field, File, Router, UploadedFile
from ninja import Status as Respond
from pydantic import BaseModel

from designer.accounts.access import WorkspaceRequest
from designer.runs.api import IDEMPOTENCY_KEY, Name, Waiting, made_once
from designer.runs.jobs import Choices
from designer.runs.live import live
from designer.turns import step_aside
from designer.workflows.access import workflow_or_404
from orchestration.cases.case import Case
from orchestration.formats.reading import MAX_FILE_BYTES

from . import actions, batches
from .access import batch_or_404, case_or_404
from .models import Batch, State, StoredCase

router = Router(tags=["tests"])
LOOK_SECONDS = 0.2


class CaseOut(Case):
    id: UUID


class NewBatch(Waiting):
    cases: list[UUID] | None = Field(None, description="The cases to run. All of them, if left out.")
    connection: Name = Field("", description="Use this connection for every agent and the judge.")
    model: Name = Field("", description="Use this model for every agent and the judge.")
    preset: Name = Field("", description="Make this preset the default.")


class ResultOut(BaseModel):
    case: Case
    state: State
    faults: list[str]
    run: UUID | None


class BatchBrief(BaseModel):
    id: UUID
    url: str
    status: Literal["running", "finished", "stopped"]
    revision: int
    created_at: datetime
    total: int
    passed: int
    failed: int
    tokens: int
    cost: float | None


class BatchOut(BatchBrief):
    results: list[ResultOut]


@router.get("/workflows/{workflow_id}/cases", response=list[CaseOut])
def list_cases(request: WorkspaceRequest, workflow_id: UUID) -> list[dict[str, Any]]:
    return [_case(row) for row in actions.cases_of(workflow_or_404(request, workflow_id))]


@router.post("/workflows/{workflow_id}/cases", response=CaseOut)
def add_case(request: WorkspaceRequest, workflow_id: UUID, body: Case) -> dict[str, Any]:
    """Nodes may be given by name or by id."""
    return _case(actions.add(workflow_or_404(request, workflow_id), body))


@router.put("/cases/{case_id}", response=CaseOut)
def change_case(request: WorkspaceRequest, case_id: UUID, body: Case) -> dict[str, Any]:
    return _case(actions.change(case_or_404(request, case_id), body))


@router.delete("/cases/{case_id}", response={204: None})
def delete_case(request: WorkspaceRequest, case_id: UUID) -> Respond[None]:
    case_or_404(request, case_id).delete()
    return Respond(204, None)


@router.post("/workflows/{workflow_id}/cases/file", response=actions.Uploaded)
def upload_cases(
    request: WorkspaceRequest, workflow_id: UUID, file: File[UploadedFile], replace: bool = False
) -> actions.Uploaded:
    """Takes CSV or xlsx. With `replace`, cases that are not in the file are deleted."""
    workflow = workflow_or_404(request, workflow_id)
    return actions.upload(workflow, file.read(MAX_FILE_BYTES + 1), replace=replace)


@router.get("/workflows/{workflow_id}/cases/file")
def download_cases(
    request: WorkspaceRequest, workflow_id: UUID, format: Literal["csv", "xlsx"] = "csv"
) -> HttpResponse:
    content, media_type = actions.download(workflow_or_404(request, workflow_id), format)
    return HttpResponse(content, content_type=media_type)


@router.post("/workflows/{workflow_id}/tests", response=BatchOut)
def start_tests(
    request: WorkspaceRequest, workflow_id: UUID, body: NewBatch, key: str | None = IDEMPOTENCY_KEY
) -> dict[str, Any]:
    workflow, choices = (
        workflow_or_404(request, workflow_id),
        Choices(body.connection, body.model, body.preset),
    )
    batch_id = made_once(
        request, key, body, lambda: batches.start(workflow, request.user, choices, body.cases).id
    )
    return _after_waiting(request, batch_id, body.timeout if body.wait else 0)


@router.get("/workflows/{workflow_id}/tests", response=list[BatchBrief])
def list_tests(request: WorkspaceRequest, workflow_id: UUID) -> list[dict[str, Any]]:
    """Newest first."""
    found = Batch.objects.filter(workflow=workflow_or_404(request, workflow_id)).select_related("revision")
    return [_brief(request, batch) for batch in found.defer("revision__delta")]


@router.get("/tests/{batch_id}", response=BatchOut)
def get_tests(request: WorkspaceRequest, batch_id: UUID) -> dict[str, Any]:
    return _after_waiting(request, batch_id, 0)


@router.post("/tests/{batch_id}/stop", response=BatchOut)
def stop_tests(request: WorkspaceRequest, batch_id: UUID) -> dict[str, Any]:
    """Answers once they have stopped, or after five seconds."""
    batches.stop(batch_or_404(request, batch_id))
    return _after_waiting(request, batch_id, 5)


def _after_waiting(request: WorkspaceRequest, batch_id: UUID, seconds: float) -> dict[str, Any]:
    deadline = time.monotonic() + seconds
    while (
        not (batch := batch_or_404(request, batch_id)).ended_at
        and time.monotonic() < deadline
        and not live().closed
    ):
        if not connection.in_atomic_block:
            connection.close()  # A waiter holds none of the pool's.
        step_aside()
        time.sleep(LOOK_SECONDS)
    results = [
        {"case": result.case, "state": result.state, "faults": result.faults, "run": result.run_id}
        for result in batch.results.all()
    ]
    return _brief(request, batch) | {"results": results}


def _brief(request: WorkspaceRequest, batch: Batch) -> dict[str, Any]:
    own = {"url": request.build_absolute_uri(batch.get_absolute_url()), "revision": batch.revision.number}
    return {name: getattr(batch, name) for name in BatchBrief.model_fields if name not in own} | own


def _case(row: StoredCase) -> dict[str, Any]:
    return {**row.case.model_dump(), "id": row.id}
