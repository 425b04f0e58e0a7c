"""One run's page, and the buttons on it."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET, require_POST

from designer.accounts.access import WorkspaceRequest, has_role
from designer.pages import fingerprint, go_to
from orchestration.episodes import trajectory
from orchestration.errors import BadInput

from .. import actions, jobs, listing, watching
from ..access import run_or_404
from ..models import Run, encode


@require_GET
def detail(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    from orchestration.drawing.player import player_html

    run = run_or_404(request, run_id)
    events = run.events()
    can_act = has_role(request, "editor") and not run.workflow.deleted_at
    player = player_html(
        jobs.job_of(run, events).workflow,
        events,
        live_url=reverse("runs:live", args=[run.id]) if run.is_under_way else None,
        status=run.status,
        note=f"revision {run.revision.number}",
        actions_url=reverse("runs:rerun", args=[run.id]) if can_act else None,
    )
    tab = "tests" if run.purpose else "runs"
    return render(request, "runs/detail.html", {**_state(request, run), "player": player, "tab": tab})


@require_GET
def live(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    from orchestration.drawing.player import present

    after = request.GET.get("after", "")
    if after and not (after.isdecimal() and len(after) < 10):
        raise BadInput("“after” must be an event's number.")
    news = watching.news(run_or_404(request, run_id), int(after or 0), request.GET.get("text", ""))
    body = encode({**news, "events": present(news["events"])})
    return HttpResponse(body, content_type="application/json", headers={"Cache-Control": "no-store"})


@require_GET
def state(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    """The buttons and the open questions, if they are no longer what the page has `seen`."""
    context = _state(request, run_or_404(request, run_id))
    if context["seen"] == request.GET.get("seen"):
        return HttpResponse(status=204)
    return render(request, "runs/state.html", context)


def _state(request: WorkspaceRequest, run: Run) -> dict[str, Any]:
    questions = run.open_questions()
    return {
        "run": run,
        "workflow": run.workflow,
        "questions": questions,
        # Lazy, since most polls draw nothing.
        "before": SimpleLazyObject(lambda: listing.run_before(run)),
        "can_act": has_role(request, "editor"),
        "seen": fingerprint(run.is_under_way, run.is_resumable, run.stop_requested, questions),
    }


@require_POST
def stop(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    actions.stop(run_or_404(request, run_id))
    return HttpResponse(status=204, headers={"HX-Trigger": "run:changed"})


@require_POST
def resume(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    run = run_or_404(request, run_id)
    actions.resume(run, latest="unchanged" not in request.POST)
    return go_to(request, run.chat_url if "in_chat" in request.POST else run.get_absolute_url())


@require_POST
def delete(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    run = run_or_404(request, run_id)
    actions.delete(run)
    if "in_list" in request.POST:
        return HttpResponse()
    messages.success(request, "The run is deleted.")
    return go_to(request, reverse("runs:list", args=[run.workflow_id]))


@require_GET
def viewer(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    from orchestration.drawing.viewer import viewer_html

    run = run_or_404(request, run_id)
    events = run.events()
    return _download(run, viewer_html(jobs.job_of(run, events).workflow, events), "html", "text/html")


@require_GET
def log(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    run = run_or_404(request, run_id)
    lines = run.lines()
    return _download(run, "".join(f"{line}\n" for line in lines), "jsonl", "application/jsonl")


@require_GET
def rounds(request: WorkspaceRequest, run_id: UUID, ending: str) -> HttpResponse:
    run = run_or_404(request, run_id)
    if ending not in trajectory.WRITERS:
        raise Http404
    content = trajectory.WRITERS[ending](trajectory.rounds_in(run.events()))
    return _download(run, content, f"rounds.{ending}", trajectory.MEDIA_TYPES[ending])


def _download(run: Run, content: str, extension: str, media_type: str) -> HttpResponse:
    stem = slugify(run.workflow.name, allow_unicode=True)[:80] or "workflow"
    name = f"{stem}-run-{run.id.hex[:8]}.{extension}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, content_type=f"{media_type}; charset=utf-8", headers=headers)
