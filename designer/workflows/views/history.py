"""The History tab: each step of editing, what it changed, and going back to it."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from designer.accounts.access import WorkspaceRequest, has_role
from orchestration.drawing.svg import draw
from orchestration.spec import WorkflowSpec

from .. import actions
from ..access import workflow_or_404
from ..difference import difference

PAGE_SIZE = 100


def history(request: WorkspaceRequest, workflow_id: UUID, number: int | None = None) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    revisions = workflow.revisions.select_related("version", "author").defer("delta").order_by("-number")
    chosen = get_object_or_404(revisions, number=number or workflow.head.number)
    # A stretch of typing is listed once, by its last revision.
    typed_on = Exists(workflow.revisions.filter(number=OuterRef("number") + 1, step=OuterRef("step")))
    named = Q(version__isnull=False)
    listed = revisions.filter(named if "named" in request.GET else named | ~typed_on)
    if "now" in request.GET:
        changes = difference(workflow.head.spec(), chosen.spec())
    else:
        before = revisions.filter(number=chosen.step - 1).first()
        changes = difference(before.spec() if before else WorkflowSpec(), chosen.spec())
    context = {
        "workflow": workflow,
        "tab": "history",
        "page": Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page")),
        "chosen": chosen,
        "changes": changes.changes,
        "drawing": draw(changes.drawing, marks=changes.marks),
        "can_edit": has_role(request, "editor"),
    }
    return render(request, "workflows/history.html", context)


@require_POST
def name(request: WorkspaceRequest, workflow_id: UUID, number: int) -> HttpResponse:
    revision = get_object_or_404(workflow_or_404(request, workflow_id).revisions, number=number)
    actions.name_version(revision, request.POST.get("name", ""))
    return redirect("workflows:revision", workflow_id, number)


@require_POST
def restore(request: WorkspaceRequest, workflow_id: UUID, number: int) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    revision = get_object_or_404(workflow.revisions, number=number)
    label = f"“{revision.version.name}”" if hasattr(revision, "version") else f"revision {number}"
    actions.save(workflow, revision.spec(), request.user, f"Restored {label}")
    messages.success(request, f"Restored {label}. Undo takes you back.")
    return redirect(workflow)
