from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_http_methods

from designer.accounts.access import WorkspaceRequest, needs
from designer.connections import reach
from designer.pages import dialog, go_to
from designer.workflows.access import workflow_or_404
from designer.workflows.models import Workflow

from .. import actions, asking
from ..access import run_or_404
from ..form import RunForm, entered_for

DRAFT = "run form"


@needs("editor")
@require_http_methods(["GET", "POST"])
def new(request: WorkspaceRequest, workflow_id: UUID, like: UUID | None = None) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    if request.method == "GET":
        form = RunForm(
            request, workflow, entered_for(run_or_404(request, like)) if like else _draft(request, workflow)
        )
        return _show(request, form, rehearse="rehearse" in request.GET)

    is_sample = "sample" in request.GET
    entered = {"input": workflow.head.spec().sample_input} if is_sample else request.POST.dict()
    form = RunForm(request, workflow, entered)
    action = "rehearse" if is_sample else request.POST.get("action", "run")
    if action == "add_model" or "offer" in request.POST:
        return _leave_for_a_model(request, form, entered)
    if action == "allow":
        reach.allow_needs(request, form.to_run, request.POST.getlist("allow"))
    if run := form.start(rehearsal=action == "rehearse"):
        request.session.pop(DRAFT, None)
        return go_to(request, run.get_absolute_url() + ("#play" if is_sample else ""))
    return _show(request, form, rehearse=is_sample or "rehearse" in request.GET, status=422)


def _draft(request: WorkspaceRequest, workflow: Workflow) -> dict[str, str]:
    draft = request.session.get(DRAFT, {})
    entered = (
        draft["entered"]
        if draft.get("workflow") == str(workflow.id)
        else {"input": workflow.head.spec().sample_input}
    )
    return {**entered, "node": request.GET.get("node", "")}


def _leave_for_a_model(request: WorkspaceRequest, form: RunForm, entered: dict[str, str]) -> HttpResponse:
    """Keeps what was typed, for when the connection's dialog comes back here."""
    request.session[DRAFT] = {"workflow": str(form.workflow.id), "entered": entered}
    back = reverse("runs:new", args=[form.workflow.id]) + "?" + urlencode({"node": form.choices.node})
    if "offer" in request.POST:
        return redirect(reverse("connections:adopt", query={"back": back}), preserve_request=True)
    return redirect(reverse("connections:new", query={"back": back}))


def _show(request: WorkspaceRequest, form: RunForm, *, rehearse: bool, status: int = 200) -> HttpResponse:
    context = {"form": form, "workflow": form.workflow, "rehearse": rehearse}
    return dialog(request, "runs/new.html", context, status=status)


@needs("editor")
@require_http_methods(["GET", "POST"])
def rerun(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    """Starts the rerun, or with `change` first asks for the answer that a node should have given."""
    run = run_or_404(request, run_id)
    workflow_or_404(request, run.workflow_id)
    given = request.POST if request.method == "POST" else request.GET
    path = given.get("path", "")
    if request.method == "POST" and "change" not in given:
        return go_to(request, actions.rerun(run, request.user, path).get_absolute_url())

    ends = [event for event in run.events() if event["type"] == "node_finished" and event["path"] == path]
    answer = asking.Answer(ends[-1]["output"] if ends else "", given)
    if request.method == "POST" and (values := asking.read(answer.fields)) is not None:
        changed = actions.rerun(run, request.user, replacing={path: answer.changed(values)})
        return go_to(request, changed.get_absolute_url())
    context = {"run": run, "path": path, "fields": answer.fields}
    return dialog(
        request, "runs/change_answer.html", context, status=422 if request.method == "POST" else 200
    )
