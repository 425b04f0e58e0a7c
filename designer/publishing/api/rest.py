from datetime import datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Field, Router
from ninja import Status as Respond
from pydantic import BaseModel, JsonValue

from designer.accounts.access import WorkspaceRequest
from designer.pages import full_address
from designer.runs import actions as runs
from designer.runs import watching
from designer.runs.api import IDEMPOTENCY_KEY, Waiting, started_once
from designer.runs.models import Run
from designer.workflows.access import workflow_or_404
from orchestration.engine.events import Status
from orchestration.spec.fields import Input

from .. import actions, using
from ..models import Audience, Publication, Style

router = Router(tags=["publishing"])


class Publishing(actions.Settings):
    revision: int | None = Field(None, ge=1, lt=2**31, description="The latest, if left out.")


class PublicationOut(BaseModel):
    name: str
    url: str = Field(description="The page with its form or chat.")
    revision: int
    published_at: datetime
    audience: Audience
    style: Style
    runs_per_minute: int
    runs_per_day: int


class Offer(BaseModel):
    name: str
    title: str
    description: str
    inputs: dict[str, Input]


class Request(Waiting):
    input: str = ""
    variables: dict[str, JsonValue] = Field({}, description="The workflow's inputs, by name.")


class AnswerOut(BaseModel):
    id: UUID
    status: Status
    output: Any = Field(description="Null until the run has finished.")
    error: str | None


@router.put("/workflows/{workflow_id}/publication", response=PublicationOut)
def publish(request: WorkspaceRequest, workflow_id: UUID, body: Publishing) -> dict[str, Any]:
    """Publishes a revision, in place of any before it."""
    settings = actions.Settings(**body.model_dump(exclude={"revision"}))
    return _described(
        request, actions.publish(workflow_or_404(request, workflow_id), body.revision, settings)
    )


@router.patch("/workflows/{workflow_id}/publication", response=PublicationOut)
def adjust_publication(
    request: WorkspaceRequest, workflow_id: UUID, body: actions.Settings
) -> dict[str, Any]:
    """Changes its settings, and leaves the revision as it is."""
    publication = get_object_or_404(Publication, workflow=workflow_or_404(request, workflow_id))
    actions.adjust(publication, body)
    return _described(request, publication)


@router.delete("/workflows/{workflow_id}/publication", response={204: None})
def unpublish(request: WorkspaceRequest, workflow_id: UUID) -> Respond[None]:
    actions.unpublish(workflow_or_404(request, workflow_id))
    return Respond(204, None)


@router.get("/published", response=list[Offer])
def published_workflows(request: WorkspaceRequest) -> list[Offer]:
    return [
        Offer(
            name=found.name, title=found.title, description=found.spec.description, inputs=found.spec.inputs
        )
        for found in using.on_offer().filter(workspace=request.workspace)
    ]


@router.post("/published/{name}/runs", response=AnswerOut)
def published_start(
    request: WorkspaceRequest, name: str, body: Request, key: str | None = IDEMPOTENCY_KEY
) -> dict[str, Any]:
    """Runs the published revision."""
    publication = using.named(request, name)
    run = started_once(
        request, key, body, lambda: using.start(publication, request.user, body.input, body.variables)
    )
    return answered(run, body.timeout if body.wait else 0)


@router.get("/published-runs/{run_id}", response=AnswerOut)
def published_answer(request: WorkspaceRequest, run_id: UUID) -> dict[str, Any]:
    return answered(using.own_run(request, run_id), 0)


@router.post("/published-runs/{run_id}/stop", response=AnswerOut)
def published_stop(request: WorkspaceRequest, run_id: UUID) -> dict[str, Any]:
    runs.stop(run := using.own_run(request, run_id))
    return answered(run, 5)


def answered(run: Run, seconds: float) -> dict[str, Any]:
    watching.until_settled(run, seconds)
    answer = using.answer_of(run)
    error = answer.why_not if answer.run.is_resumable else None
    return {"id": str(run.id), "status": answer.run.status, "output": answer.output, "error": error}


def _described(request: WorkspaceRequest, publication: Publication) -> dict[str, Any]:
    url = full_address(request, publication.get_absolute_url())
    return vars(publication) | {"url": url, "revision": publication.revision.number}
