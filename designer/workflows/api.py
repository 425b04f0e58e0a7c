"""The workflows part of the REST API."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError
from ninja.pagination import paginate

from designer.accounts.access import WorkspaceRequest
from orchestration.errors import BadInput
from orchestration.formats import load, yaml_file
from orchestration.formats.export import FORMATS
from orchestration.formats.reading import Loaded
from orchestration.formats.schema import json_schema

from . import actions, problems
from .access import workflow_or_404
from .edits.merge import Clash, merge
from .models import Workflow
from .panel.scene import Scene
from .views.files import as_download, file_name

router = Router(tags=["workflows"])


class Source(Schema):
    source: str = Field("", description="A workflow's text, in any format that Callsheet imports.")
    files: dict[str, str] = Field(
        {}, description="Further files by name: prompts, scripts, CrewAI's tasks.yaml."
    )

    def read(self) -> Loaded:
        texts = ({"source": self.source} if self.source else {}) | self.files
        if not texts:
            raise BadInput("Give the workflow's text as “source”.")
        return load.read({name: text.encode(errors="replace") for name, text in texts.items()})


class Update(Source):
    revision: int | None = Field(
        None, ge=1, lt=2**31, description="The revision that you changed. Changes made since then are kept."
    )


class WorkflowSummary(Schema):
    id: UUID
    name: str
    description: str
    updated_at: datetime


class WorkflowProblem(Schema):
    severity: str
    code: str
    message: str
    node: str | None


class WorkflowDetail(WorkflowSummary):
    url: str = Field(description="The editor's address.")
    revision: int
    source: str = Field(description="The workflow as Callsheet's YAML.")
    problems: list[WorkflowProblem]
    notes: list[str] = Field(description="What an import left out or changed.")


class ExportPreview(Schema):
    file_name: str
    text: str | None = Field(description="The file, unless it is a PNG picture.")
    notes: list[str] = Field(description="What this format does not carry.")


def _detail(request: WorkspaceRequest, workflow: Workflow, notes: list[str]) -> dict[str, Any]:
    spec = workflow.head.spec()
    return WorkflowSummary.from_orm(workflow).model_dump() | {
        "url": request.build_absolute_uri(workflow.get_absolute_url()),
        "revision": workflow.head.number,
        "source": yaml_file.dump(spec),
        "problems": problems.examine(Scene(workflow, spec))[1],
        "notes": notes,
    }


@router.post("/workflows", response={201: WorkflowDetail})
def create_workflow(request: WorkspaceRequest, body: Source) -> Status[dict[str, Any]]:
    """Imports a workflow. The format is recognised from the content."""
    spec, notes = body.read()
    return Status(201, _detail(request, actions.create(request.workspace, spec, request.user), notes))


@router.get("/workflows", response=list[WorkflowSummary])
@paginate
def list_workflows(request: WorkspaceRequest) -> QuerySet[Workflow]:
    return Workflow.objects.filter(workspace=request.workspace, deleted_at=None)


@router.get("/workflows/schema")
def workflow_schema(request: WorkspaceRequest) -> dict[str, Any]:
    """The JSON Schema of a workflow file."""
    return json_schema()


@router.get("/workflows/{uuid:workflow_id}", response=WorkflowDetail)
def get_workflow(request: WorkspaceRequest, workflow_id: UUID) -> dict[str, Any]:
    return _detail(request, workflow_or_404(request, workflow_id), [])


@router.put("/workflows/{uuid:workflow_id}", response=WorkflowDetail)
def update_workflow(request: WorkspaceRequest, workflow_id: UUID, body: Update) -> dict[str, Any]:
    """Saves a new revision from Callsheet's YAML. Answers 409 if someone else changed the same setting."""
    workflow = workflow_or_404(request, workflow_id)
    spec, notes = body.read() if body.files else yaml_file.parse(body.source)
    with actions.editing(workflow) as latest:
        base = workflow.revisions.filter(number=body.revision).first() if body.revision else workflow.head
        if base is None:
            raise BadInput(f"This workflow has no revision {body.revision}.")
        try:
            actions.save(workflow, merge(base.spec(), spec, latest), request.user, "Changed through the API")
        except Clash as clash:
            raise HttpError(409, str(clash)) from None
    return _detail(request, workflow, notes)


@router.delete("/workflows/{uuid:workflow_id}", response={204: None})
def delete_workflow(request: WorkspaceRequest, workflow_id: UUID) -> Status[None]:
    """Moves the workflow to the bin."""
    actions.move_to_bin(workflow_or_404(request, workflow_id))
    return Status(204, None)


@router.get(
    "/workflows/{uuid:workflow_id}/export", description=f"The file itself. Formats: {', '.join(FORMATS)}."
)
def export_workflow(request: WorkspaceRequest, workflow_id: UUID, format: str = "yaml") -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    return as_download(workflow, format, actions.export(workflow, format))


@router.get("/workflows/{uuid:workflow_id}/export/preview", response=ExportPreview)
def preview_export(request: WorkspaceRequest, workflow_id: UUID, format: str = "yaml") -> ExportPreview:
    """The file's text, with notes on what the format leaves out."""
    workflow = workflow_or_404(request, workflow_id)
    content, notes = actions.export(workflow, format)
    text = None if format == "png" else content.decode()
    return ExportPreview(file_name=file_name(workflow, format), text=text, notes=notes)
