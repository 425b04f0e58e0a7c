"""Runs drawn over their workflow: two of them compared, or the latest added up."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from designer.accounts.access import WorkspaceRequest
from designer.workflows.access import workflow_or_404
from designer.workflows.difference import difference
from orchestration.drawing.overlay import draw_comparison, draw_overlay
from orchestration.errors import BadInput

from ..comparing import Comparison, Side
from ..models import Run
from ..traffic import renames, traffic_of

NODES_LISTED = 50


@require_GET
def compare(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    try:
        one, other = {UUID(text) for text in request.GET.getlist("run")}
    except ValueError:
        raise BadInput("Tick two runs in the list to compare them.") from None
    runs = list(Run.objects.filter(workflow=workflow, id__in=[one, other]).order_by("created_at"))
    if len(runs) < 2:
        raise Http404
    first, second = map(Side, runs)
    old, new = (run.revision for run in runs)
    renamed = renames(new, [old.number])[old.number]
    context = {
        "workflow": workflow,
        "tab": "runs",
        "comparison": Comparison(first, second, renamed),
        "drawing": draw_comparison(second.job.workflow, first.events, second.events, renamed),
        "changes": difference(old.spec(), new.spec()).changes if old != new else [],
    }
    return render(request, "runs/compare.html", context)


@require_GET
def overlay(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    spec, traffic = workflow.head.spec(), traffic_of(workflow.head)
    tally = traffic.tally
    reached = sorted(
        filter(tally.counts.get, spec.nodes),
        key=lambda node: (-tally.dollars[node], -tally.tokens[node], -tally.failures[node]),
    )
    context = {
        "workflow": workflow,
        "tab": "runs",
        "traffic": traffic,
        "drawing": draw_overlay(spec, tally) if tally.runs else "",
        "nodes": [
            (
                spec.name_of(node),
                tally.counts[node],
                tally.failures[node],
                tally.tokens[node],
                tally.dollars[node],
            )
            for node in reached[:NODES_LISTED]
        ],
    }
    return render(request, "runs/overlay.html", context)
