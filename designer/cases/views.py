from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import trigger_client_event

from designer.accounts.access import WorkspaceRequest, has_role, needs
from designer.connections import reach
from designer.pages import dialog, fingerprint, go_to
from designer.runs.access import run_or_404
from designer.runs.form import RunForm
from designer.workflows.access import workflow_or_404
from designer.workflows.models import Workflow
from orchestration.cases.case import Case
from orchestration.cases.checks import unreached
from orchestration.errors import BadInput
from orchestration.formats.reading import MAX_FILE_BYTES
from orchestration.spec import WorkflowSpec
from orchestration.wording import counted

from . import actions, batches
from .access import batch_or_404, case_or_404
from .form import CaseForm, case_from
from .models import Batch, Result, State, StoredCase

PAGE_SIZE = 50


class Row(NamedTuple):
    id: UUID | None
    case: Case
    result: Result | None
    expects: list[str]


@require_GET
@vary_on_headers("HX-Request")
def cases(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    of_workflow = (
        Batch.objects.filter(workflow=workflow).select_related("revision__version").defer("revision__delta")
    )
    running = of_workflow.filter(ended_at=None).first()
    states = running and list(running.results.filter(state__in=batches.AT_WORK).values_list("id", "state"))
    seen = fingerprint(running and (running.id, running.done, running.stopped, states))
    if request.htmx and request.GET.get("seen") == seen:
        return HttpResponse(status=204)
    stored, spec = actions.cases_of(workflow), workflow.head.spec()
    context = {
        **_table(request, spec, [(row.id, row.case, row.latest) for row in stored]),
        "workflow": workflow,
        "running": running,
        "seen": seen,
        "is_outdated": any(row.latest and row.latest.batch.revision != workflow.head for row in stored),
        "history": list(of_workflow.filter(has_every_case=True).exclude(ended_at=None)),
        "can_act": has_role(request, "editor"),
    }
    if not running and (tally := actions.coverage(workflow, stored)).runs:
        from orchestration.drawing.overlay import draw_coverage

        context |= {"drawing": draw_coverage(spec, tally), "unreached": unreached(spec, tally)}
    return render(request, "cases/list.html#tests" if request.htmx else "cases/list.html", context)


@require_GET
def batch(request: WorkspaceRequest, batch_id: UUID) -> HttpResponse:
    shown = batch_or_404(request, batch_id)
    table = _table(request, shown.revision.spec(), [(None, each.case, each) for each in shown.results.all()])
    return render(request, "cases/batch.html", {**table, "workflow": shown.workflow, "batch": shown})


def _table(
    request: WorkspaceRequest, spec: WorkflowSpec, rows: Sequence[tuple[UUID | None, Case, Result | None]]
) -> dict[str, Any]:
    counts = Counter(result.state for _, _, result in rows if result)
    only_failed = "failed" in request.GET and counts[State.FAILED] > 0
    listed = [row for row in rows if not only_failed or (row[2] and row[2].state == State.FAILED)]
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    return {
        "tab": "tests",
        "page": page,
        "rows": [Row(*row, _expectations(row[1], spec)) for row in page],
        "total": len(rows),
        "passed": counts[State.PASSED],
        "failed": counts[State.FAILED],
        "not_run": len(rows) - counts[State.PASSED] - counts[State.FAILED],
        "only_failed": only_failed,
    }


def _expectations(case: Case, spec: WorkflowSpec) -> list[str]:
    def quoted(texts: list[str]) -> str:
        return ", ".join(f"“{text}”" for text in texts)

    parts = {
        "Answered by": spec.name_of(case.answered_by),
        "Passes through": ", ".join(map(spec.name_of, case.passes_through)),
        "Never reaches": ", ".join(map(spec.name_of, case.avoids)),
        "Contains": quoted(case.contains),
        "Does not contain": quoted(case.lacks),
        "Judged:": case.judge,
        "A person answers": quoted(case.person),
    }
    return [f"{label} {text}" for label, text in parts.items() if text] or ["Finishes"]


@needs("editor")
@require_http_methods(["GET", "POST"])
def new(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    return _edit(request, workflow_or_404(request, workflow_id), Case())


@needs("editor")
@require_http_methods(["GET", "POST"])
def from_run(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    run = run_or_404(request, run_id)
    note = "This is one message of a chat. The case will not have the messages before it." if run.chat else ""
    return _edit(request, workflow_or_404(request, run.workflow_id), case_from(run), note=note)


@needs("editor")
@require_http_methods(["GET", "POST"])
def edit(request: WorkspaceRequest, case_id: UUID) -> HttpResponse:
    stored = case_or_404(request, case_id)
    return _edit(request, stored.workflow, actions.current(stored), stored)


def _edit(
    request: WorkspaceRequest,
    workflow: Workflow,
    case: Case,
    stored: StoredCase | None = None,
    note: str = "",
) -> HttpResponse:
    form = CaseForm(workflow.head.spec(), case)
    if request.method == "POST":
        form = CaseForm.from_post(form.spec, request.POST)
        try:
            actions.change(stored, form.case) if stored else actions.add(workflow, form.case)
        except BadInput as error:
            form.error = str(error)
        else:
            return _back(request, workflow, "The case is saved.")
    context = {"form": form, "workflow": workflow, "stored": stored, "note": note}
    return dialog(request, "cases/edit.html", context, status=422 if form.error else 200)


@require_POST
def delete(request: WorkspaceRequest, case_id: UUID) -> HttpResponse:
    stored = case_or_404(request, case_id)
    stored.delete()
    return _back(request, stored.workflow, "The case is deleted.")


@needs("editor")
@require_http_methods(["GET", "POST"])
def upload(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    if request.method == "GET":
        has_cases = StoredCase.objects.filter(workflow=workflow).exists()
        return dialog(request, "cases/upload.html", {"workflow": workflow, "has_cases": has_cases})
    try:
        if not (file := request.FILES.get("file")):
            raise BadInput("Choose a file first.")
        done = actions.upload(workflow, file.read(MAX_FILE_BYTES + 1), replace="replace" in request.POST)
    except BadInput as error:
        return render(request, "cases/upload.html#problem", {"error": error}, status=422)
    told = f"Added {counted(done.added, 'case')}."
    told += f" {done.kept:,} {'was' if done.kept == 1 else 'were'} already there." if done.kept else ""
    told += f" Removed {done.removed:,}." if done.removed else ""
    if not done.notes:
        return _back(request, workflow, told)
    report = render(
        request, "cases/upload.html#report", {"workflow": workflow, "told": told, "notes": done.notes}
    )
    report["HX-Retarget"], report["HX-Trigger"] = "#dialog", "cases:changed"
    return report


@require_GET
def download(request: WorkspaceRequest, workflow_id: UUID, format: str) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    if format not in actions.FORMATS:
        raise Http404
    content, media_type = actions.download(workflow, format)
    name = f"{slugify(workflow.name, allow_unicode=True)[:80] or 'workflow'}-cases.{format}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, content_type=media_type, headers=headers)


@needs("editor")
@require_http_methods(["GET", "POST"])
def start(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    """Starts at once. The dialog is for choosing another model, or for what stands in the way."""
    workflow = workflow_or_404(request, workflow_id)
    form = RunForm(request, workflow, {**request.POST.dict(), "node": ""})
    which = request.POST.get("which", "")
    if request.method == "POST":
        if "allowing" in request.POST:
            reach.allow_needs(request, form.to_run, request.POST.getlist("allow"))
        try:
            batches.start(workflow, request.user, form.choices, _chosen(workflow, which))
        except BadInput as error:
            form.error = str(error)
        else:
            return _back(request, workflow)
    context = {"form": form, "workflow": workflow, "which": which, "choosing": not form.error}
    return dialog(request, "cases/start.html", context, status=422 if form.error else 200)


def _chosen(workflow: Workflow, which: str) -> list[UUID] | None:
    stored = StoredCase.objects.filter(workflow=workflow).values_list("id", "latest__state")
    return [key for key, state in stored if which in (str(key), state)] if which else None


@require_POST
def stop(request: WorkspaceRequest, batch_id: UUID) -> HttpResponse:
    stopped = batch_or_404(request, batch_id)
    batches.stop(stopped)
    return _back(request, stopped.workflow)


def _back(request: WorkspaceRequest, workflow: Workflow, message: str = "") -> HttpResponse:
    """On the Tests tab the list is refreshed in place, which keeps its page and its filter."""
    url = reverse("cases:list", args=[workflow.id])
    if (request.htmx.current_url_abs_path or "").partition("?")[0] == url:
        response = HttpResponse(status=204)
        for event, detail in {"dialog:close": {}, "cases:changed": {}, "toast": {"value": message}}.items():
            if message or event != "toast":
                trigger_client_event(response, event, detail)
        return response
    if message:
        messages.success(request, message)
    return go_to(request, url)
