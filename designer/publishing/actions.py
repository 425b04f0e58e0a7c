"""Everything that changes what is published. The Share dialog and the API both come through here."""

from typing import Annotated, Any

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.text import slugify
from pydantic import BaseModel, ConfigDict, Field

from designer.connections.actions import host_for, models_of
from designer.runs import jobs
from designer.runs.models import encode
from designer.workflows.actions import bundled, editing
from designer.workflows.models import Revision, Workflow
from orchestration.engine.execution import Job, preflight
from orchestration.errors import BadInput
from orchestration.spec.checks import require_runnable
from orchestration.spec.fields import Input

from .models import Audience, Publication, Style

Limit = Annotated[int, Field(ge=1, le=10**9)]


class Settings(BaseModel):
    """Whatever is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = Field(
        None,
        pattern=r"^[a-z0-9][a-z0-9-]{0,59}$",
        description="Up to 60 small letters, digits and hyphens.",
    )
    audience: Audience | None = None
    style: Style | None = None
    runs_per_minute: Limit | None = None
    runs_per_day: Limit | None = None


def publication_of(workflow: Workflow) -> Publication | None:
    return Publication.objects.select_related("revision").filter(workflow=workflow).first()


def publish(workflow: Workflow, number: int | None, settings: Settings) -> Publication:
    """Publishes a revision, or the latest, in place of any before it. The link and the name stay."""
    with editing(workflow):
        revision = workflow.head if number is None else workflow.revisions.filter(number=number).first()
        if revision is None:
            raise BadInput(f"This workflow has no revision {number}.")
        require_runnable(bundled(revision))
        publication = publication_of(workflow) or Publication(
            workspace=workflow.workspace, workflow=workflow, name=_free_name(workflow)
        )
        pin = {"revision": revision, "pinned": _pinned(revision), "published_at": timezone.now()}
        _save(publication, pin | settings.model_dump(exclude_none=True))
    return publication


def adjust(publication: Publication, settings: Settings) -> None:
    _save(publication, settings.model_dump(exclude_none=True))


def unpublish(workflow: Workflow) -> None:
    """The link ends for good. Runs go on, and stay in the workflow's list."""
    Publication.objects.filter(workflow=workflow).delete()


def is_behind(publication: Publication, workflow: Workflow) -> bool:
    """Whether the draft, or a workflow that it runs, now differs."""
    try:
        return _pinned(workflow.head) != publication.pinned
    except BadInput:
        return True


def obstacle(publication: Publication) -> str:
    """Why no run could start now. Only the owner is told: it may name a program or a variable."""
    workspace = publication.workspace
    workflow = jobs.workflow_for(workspace, publication.revision, jobs.Choices(), publication.spec)
    variables = {name: _any_value(field) for name, field in workflow.inputs.items()}
    host = host_for(workspace)
    try:
        preflight(Job(workflow, variables=variables), models_of(host), host)
    except BadInput as error:
        return str(error)
    return ""


def _any_value(field: Input) -> str:
    return next(iter(field.choices), "") if field.type == "choice" else "1"


def _pinned(revision: Revision) -> str:
    return encode(bundled(revision).to_data())


def _save(publication: Publication, changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        setattr(publication, name, value)
    try:
        with transaction.atomic():
            publication.save(update_fields=None if publication._state.adding else changes)
    except IntegrityError:
        raise BadInput(
            f"Another workflow is published as “{publication.name}”. Choose another name."
        ) from None


def _free_name(workflow: Workflow) -> str:
    taken = set(Publication.objects.filter(workspace=workflow.workspace).values_list("name", flat=True))
    name = slugify(workflow.name.replace("_", " "))[:50].strip("-") or "workflow"
    candidates = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)
