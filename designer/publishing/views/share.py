"""The Share dialog of a workflow."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.views.decorators.http import require_http_methods
from pydantic import ValidationError

from designer.accounts import budgets
from designer.accounts.access import WorkspaceRequest, needs
from designer.pages import dialog, full_address
from designer.runs.models import Run
from designer.workflows.access import workflow_or_404
from designer.workflows.models import Version, Workflow
from orchestration.errors import BadInput

from .. import actions
from ..models import Audience, PlaybackLink, Publication, Style

LISTED = 50
RECENT_RUNS = 3
NAME_RULE = "A name has up to 60 small letters, digits and hyphens, such as refund-desk."
LIMIT_RULE = "A limit is a whole number from 1 to a billion."


@needs("editor")
@require_http_methods(["GET", "POST"])
def share(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    done = _act(request, workflow) if request.method == "POST" else ""
    publication = actions.publication_of(workflow)
    links = PlaybackLink.objects.filter(run__workflow=workflow)
    recent = Run.objects.filter(workflow=workflow, purpose="").exclude(id__in=links.values("run"))
    context = {
        "workflow": workflow,
        "publication": publication,
        "shown": publication or Publication(),
        "done": done,
        "is_local": not settings.PUBLIC_URL,
        "audiences": Audience.choices,
        "styles": Style.choices,
        "versions": Version.objects.filter(revision__workflow=workflow)
        .exclude(revision=workflow.head)
        .order_by("-revision__number")
        .values_list("revision__number", "name")[:LISTED],
        "links": links.order_by("-created_at").values("run", "run__request_line", "with_prompts"),
        "recent": recent.order_by("-created_at").values("id", "request_line", "created_at")[:RECENT_RUNS],
    }
    if publication:
        context |= _about(request, publication, workflow)
    return dialog(request, "publishing/share.html", context)


def _act(request: WorkspaceRequest, workflow: Workflow) -> str:
    """A refusal is a toast, which leaves the dialog as it was filled in."""
    action, number = request.POST.get("action"), request.POST.get("revision", "")
    if action == "unpublish":
        actions.unpublish(workflow)
        return "It is no longer published, and its link has stopped working."
    if action == "adjust" and (publication := actions.publication_of(workflow)):
        actions.adjust(publication, _settings(request))
        return "The settings are saved."
    if not (number.isdecimal() and len(number) < 10):
        raise BadInput("Choose what to publish. Open Share again if someone has unpublished it.")
    actions.publish(workflow, int(number), _settings(request))
    return ""


def _settings(request: WorkspaceRequest) -> actions.Settings:
    given = {name: request.POST[name] for name in actions.Settings.model_fields if name in request.POST}
    try:
        return actions.Settings.model_validate(given)
    except ValidationError as error:
        raise BadInput(NAME_RULE if error.errors()[0]["loc"] == ("name",) else LIMIT_RULE) from None


def _about(request: WorkspaceRequest, publication: Publication, workflow: Workflow) -> dict[str, Any]:
    return {
        "address": full_address(request, publication.get_absolute_url()),
        "api": full_address(request, "/api/v1"),
        "is_behind": actions.is_behind(publication, workflow),
        "obstacle": actions.obstacle(publication),
        "runs_today": budgets.runs_today(publication),
    }
