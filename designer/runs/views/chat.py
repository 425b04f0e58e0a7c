"""A conversation: one run for each message, each starting where the last one left off."""

from typing import Any
from uuid import UUID

import orjson
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_http_methods

from designer.accounts.access import WorkspaceRequest, has_role
from designer.pages import go_to
from designer.workflows.access import workflow_or_404
from designer.workflows.models import Workflow
from orchestration.errors import BadInput

from .. import actions, asking
from ..form import RunForm
from ..models import Run

EARLIER_CHATS = 20


@require_http_methods(["GET", "POST"])
def new(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    form = RunForm(request, workflow, request.POST.dict())
    if request.method == "POST":
        if not form.input.strip():
            form.error = "Type a message first."
        elif run := form.start(rehearsal=request.POST.get("action") == "rehearse", as_chat=True):
            return go_to(request, run.chat_url)
    context = {**_frame(request, workflow), "form": form}
    return render(request, "runs/chat.html", context, status=422 if request.method == "POST" else 200)


@require_http_methods(["GET", "POST"])
def chat(request: WorkspaceRequest, workflow_id: UUID, chat_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    turns = Run.objects.filter(workflow=workflow, chat=chat_id).order_by("created_at")
    first = get_object_or_404(turns[:1])
    if request.method == "GET":
        context = {
            **_frame(request, workflow),
            "first": first,
            "turns": [_turn(run, workflow) for run in turns],
        }
        return render(request, "runs/chat.html", context)
    if not (text := asking.typed(request.POST.get("input", ""))).strip():
        raise BadInput("Type a message first.")
    return _show_turn(request, actions.continue_chat(first, request.user, text))


@require_GET
def turn(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    return _show_turn(
        request, get_object_or_404(Run, id=run_id, workspace=request.workspace, chat__isnull=False)
    )


def _show_turn(request: WorkspaceRequest, run: Run) -> HttpResponse:
    context = {"turn": _turn(run, run.workflow), "can_act": has_role(request, "editor"), "is_last": True}
    return render(request, "runs/chat.html#turn", context)


def _turn(run: Run, workflow: Workflow) -> dict[str, Any]:
    exchange = orjson.loads(run.exchange)
    return {
        **exchange,
        "run": run,
        "speaker": workflow.head.spec().name_of(exchange["answered_by"] or "") or workflow.name,
        "questions": run.open_questions(),
    }


def _frame(request: WorkspaceRequest, workflow: Workflow) -> dict[str, Any]:
    own = Run.objects.filter(workflow=workflow, started_by=request.user, chat__isnull=False, chat=F("id"))
    spec = workflow.head.spec()
    return {
        "workflow": workflow,
        "tab": "chat",
        "earlier": own.order_by("-created_at").only("chat", "workflow", "request_line")[:EARLIER_CHATS],
        "names": {node_id: spec.name_of(node_id) for node_id in spec.nodes},
        "can_act": has_role(request, "editor"),
    }
