"""The home page: the workspace's workflows, the gallery of examples, and the bin."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import patch_cache_control
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from designer.accounts.access import WorkspaceRequest, has_role
from designer.connections.actions import default_preset
from orchestration.drawing.svg import draw
from orchestration.spec import WorkflowSpec

from .. import actions
from ..access import workflow_or_404
from ..examples import examples
from ..models import Node, Workflow

PAGE_SIZE = 24
MOST_NODES_IN_THUMBNAIL = 150


def _listed(request: WorkspaceRequest, *, binned: bool) -> QuerySet[Workflow]:
    workflows = Workflow.objects.filter(workspace=request.workspace, deleted_at__isnull=not binned)
    return workflows.annotate(size=Count("nodes")).order_by("-updated_at")


def home(request: WorkspaceRequest) -> HttpResponse:
    workflows, query = _listed(request, binned=False), request.GET.get("q", "").strip()[:200]
    for word in query.replace("\0", "").split()[:10]:
        has_node = Exists(Node.objects.filter(workflow=OuterRef("id"), name__icontains=word))
        workflows = workflows.filter(Q(name__icontains=word) | Q(description__icontains=word) | has_node)
    context = {
        "page": Paginator(workflows, PAGE_SIZE).get_page(request.GET.get("page")),
        "query": query,
        "can_edit": has_role(request, "editor"),
    }
    if request.htmx:
        return render(request, "workflows/home.html#library", context)
    context |= {
        "examples": examples().values(),
        "has_model": default_preset(request.workspace) is not None,
        "has_bin": _listed(request, binned=True).exists(),
    }
    return render(request, "workflows/home.html", context)


def thumbnail(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    spec = workflow_or_404(request, workflow_id).head.spec()
    response = HttpResponse(draw(spec, small=True) if 0 < len(spec.nodes) <= MOST_NODES_IN_THUMBNAIL else "")
    # The page asks for it under the head revision's id.
    patch_cache_control(response, private=True, max_age=24 * 3600)
    return response


@require_POST
def new(request: WorkspaceRequest) -> HttpResponse:
    workflow = actions.create(request.workspace, WorkflowSpec(), request.user)
    wish = request.POST.get("wish", "").strip()
    return redirect(workflow.get_absolute_url() + (f"#{urlencode({'wish': wish})}" if wish else ""))


@require_POST
def from_example(request: WorkspaceRequest, slug: str) -> HttpResponse:
    if slug not in examples():
        raise Http404
    spec = examples()[slug].spec
    # Trying an example again does not leave one more untouched copy behind.
    untouched = Workflow.objects.filter(
        workspace=request.workspace, deleted_at=None, name=spec.name, head__number=1
    )
    workflow = next((copy for copy in untouched[:1] if copy.head.spec() == spec), None)
    workflow = workflow or actions.create(request.workspace, spec, request.user, "Started from an example")
    if "rehearse" in request.POST:
        return HttpResponseRedirect(
            reverse("runs:new", args=[workflow.id]) + "?sample=1", preserve_request=True
        )
    return redirect(workflow)


def rename(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    if request.method != "POST":
        return render(request, "workflows/home.html#rename", {"workflow": workflow})
    actions.rename(workflow, " ".join(request.POST.get("name", "").split()), request.user)
    return redirect("workflows:home")


@require_POST
def duplicate(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    copy = actions.duplicate(workflow_or_404(request, workflow_id), request.user)
    messages.success(request, f"Made “{copy.name}”.")
    return redirect("workflows:home")


@require_POST
def discard(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    actions.move_to_bin(workflow)
    messages.success(request, f"Moved “{workflow.name}” to the bin. You can restore it from there.")
    return redirect("workflows:home")


def show_bin(request: WorkspaceRequest) -> HttpResponse:
    context = {
        "workflows": _listed(request, binned=True).order_by("-deleted_at"),
        "can_edit": has_role(request, "editor"),
    }
    return render(request, "workflows/bin.html", context)


@require_POST
def restore(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id, binned=True)
    actions.take_from_bin(workflow)
    messages.success(request, f"Restored “{workflow.name}”.")
    return redirect("workflows:home")


@require_POST
def empty_bin(request: WorkspaceRequest) -> HttpResponse:
    """Deletes only what the page showed, not what a colleague has put there since."""
    shown = set(request.POST.getlist("shown"))
    for workflow in _listed(request, binned=True):
        if str(workflow.id) in shown:
            actions.delete_from_bin(workflow)
    messages.success(request, "Deleted for good.")
    return redirect("workflows:bin")
