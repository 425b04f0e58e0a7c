"""A workflow's runs, and the inbox of questions."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.html import format_html
from django.views.decorators.http import require_GET, require_POST
from django.views.decorators.vary import vary_on_headers

from designer.accounts.access import WorkspaceRequest, has_role
from designer.pages import fingerprint
from designer.workflows.access import workflow_or_404

from .. import actions, asking, listing
from ..access import open_questions, run_or_404
from ..models import Status

INBOX_SIZE = 100


@require_GET
@vary_on_headers("HX-Request")
def runs(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    status = request.GET.get("status", "")
    status = status if status in Status.values else ""
    search, before = request.GET.get("q", "").strip(), request.GET.get("before", "")
    context = {
        "workflow": workflow,
        "tab": "runs",
        "page": listing.page_of(workflow, status=status, search=search, before=before),
        "statuses": Status.values,
        "status": status,
        "search": search,
        "before": before,
        "can_act": has_role(request, "editor"),
    }
    return render(request, "runs/list.html#results" if request.htmx else "runs/list.html", context)


@require_GET
def inbox(request: WorkspaceRequest) -> HttpResponse:
    questions = open_questions(request.workspace)
    shown = list(
        questions.select_related("run__workflow").defer("run__opening", "run__exchange")[:INBOX_SIZE]
    )
    context = {
        "questions": shown,
        "more": questions.count() - len(shown) if len(shown) == INBOX_SIZE else 0,
        "can_act": has_role(request, "editor"),
        "in_inbox": True,
        "seen": fingerprint(shown),
    }
    if request.htmx and request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)
    return render(request, "runs/inbox.html#questions" if request.htmx else "runs/inbox.html", context)


@require_GET
def inbox_count(request: WorkspaceRequest) -> HttpResponse:
    count = open_questions(request.workspace).count()
    return HttpResponse(format_html('<span class="count">{}</span>', count) if count else "")


@require_POST
def answer(request: WorkspaceRequest, run_id: UUID, question_id: UUID) -> HttpResponse:
    approved = "reject" not in request.POST
    text = request.POST.get("text" if approved else "reason")
    run = run_or_404(request, run_id)
    actions.answer(run, question_id, request.user, approved=approved, text=text and asking.typed(text))
    return HttpResponse(status=204, headers={"HX-Trigger": "run:changed"})
