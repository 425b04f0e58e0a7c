"""The editor's page, the edits that it sends, and the menus and dialogs that it asks for."""

import asyncio
from functools import cache
from typing import Any
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect
from pydantic import ValidationError

from designer.accounts import budgets
from designer.accounts.access import WorkspaceRequest, has_role, needs, require
from designer.connections import reach
from designer.connections.actions import host_for
from designer.problems import Refused
from orchestration.assets import folder
from orchestration.drawing.svg import draw
from orchestration.drawing.words import arrow_words
from orchestration.errors import BadInput, CallsheetError
from orchestration.formats import yaml_file
from orchestration.formats.export import FORMATS
from orchestration.spec import Mcp, SubWorkflow

from .. import actions, commands
from ..access import workflow_or_404
from ..commands import Command, RevisionNumber
from ..difference import difference
from ..edits import arrows, nodes
from ..edits.edit import Selection
from ..edits.inner import standing_alone, stored_id
from ..edits.merge import Clash
from ..models import Workflow
from ..panel.content import MENUS, arrow_choices
from ..panel.scene import Scene
from ..state import editor_state

LONGEST_WISH = 4000


class Message(Command):
    """A command, with what its tab is showing by the time that it is sent."""

    shown: RevisionNumber = 0
    flagged: str = ""
    showing: Selection = Selection()
    showing_at: RevisionNumber = 0


def _export_menu() -> list[tuple[str, list[tuple[str, str]]]]:
    menu: dict[str, list[tuple[str, str]]] = {}
    for key, format in FORMATS.items():
        other = "Code for another framework" if format.extension == "py" else "A picture or diagram"
        menu.setdefault("The whole workflow" if key in ("yaml", "python") else other, []).append(
            (key, format.label)
        )
    return list(menu.items())


@cache
def _modules() -> list[str]:
    """The editor's scripts, named in the page so that the browser fetches them all at once."""
    own = sorted(path.name for path in (folder("static") / "editor").glob("*.js"))
    shared = ["app/toast.js", "drawing/viewport.js"]
    return shared + [f"editor/{name}" for name in own if name not in ("history.js", "source.js")]


@never_cache
def edit(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    selection = commands.follow(workflow, Selection.of(*request.GET.getlist("node")), 0)
    state = editor_state(request, workflow, selection)
    fragments = {name: state.pop(name) for name in ("canvas", "panel", "problems")}
    context = {"workflow": workflow, "tab": "design", "state": state, "can_edit": has_role(request, "editor")}
    menus = {**MENUS, "formats": _export_menu(), "modules": _modules()}
    return render(request, "workflows/editor.html", context | fragments | menus)


@require_POST
@needs("viewer")
def change(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    """Carries out one command, and answers with whatever the tab has to redraw."""
    workflow = workflow_or_404(request, workflow_id)
    try:
        message = Message.model_validate_json(request.body)
    except ValidationError:
        raise BadInput("That edit could not be read. Reload the page and try again.") from None
    answer: dict[str, Any] = {}
    selection = None
    try:
        if message.op in ("look", "choose", "copy"):
            answer = _read_only(workflow, message)
        else:
            require(request, "editor")
            edit = commands.carry_out(workflow, message, request.user)
            selection, answer = edit.select, {"focus": edit.focus}
    except BadInput as error:
        answer = {"refused": str(error), "clash": isinstance(error, Clash)}
    answer["selected"] = selection is not None
    if selection is None:
        selection = commands.follow(workflow, message.showing, message.showing_at)
    return JsonResponse(
        answer | editor_state(request, workflow, selection, shown=message.shown, flagged=message.flagged)
    )


def _read_only(workflow: Workflow, message: Message) -> dict[str, Any]:
    spec, chosen = workflow.head.spec(), commands.follow(workflow, message.selection, message.revision).nodes
    if message.op == "copy":
        return {"copied": yaml_file.dump(nodes.excerpt(spec, chosen))}
    if message.op == "look" or not chosen:
        return {}
    # With one node, the arrow is to lead to a node that is not there yet.
    if is_new := len(chosen) == 1:
        spec = nodes.add(spec, "agent").spec
    source, target = chosen[0], list(spec.nodes)[-1] if is_new else chosen[1]
    choices = arrow_choices(spec, source, target)
    if all(choice["refusal"] for choice in choices):
        raise BadInput(choices[-1]["refusal"])
    context = {"source": arrows.title(spec, source), "target": arrows.title(spec, target), "is_new": is_new}
    if source not in spec.nodes or spec.nodes[source].kind != "agent":
        choices = [choice for choice in choices if not choice["refusal"]]
    menu = render_to_string("workflows/connect.html", context | {"choices": choices, **MENUS})
    return {"menu": menu, "ends": chosen, "only": len(choices) == 1 and not is_new and choices[0]["kind"]}


@require_POST
def describe(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    from ..drafting import draft

    workflow = workflow_or_404(request, workflow_id)
    spec, wish = workflow.head.spec(), request.POST.get("wish", "").strip()
    scene = Scene(workflow, spec)
    usable = (preset for preset in spec.models.values() if not scene.models.problem(preset))
    preset = next(usable, scene.workspace_preset)
    context: dict[str, Any] = {"workflow": workflow, "wish": wish, "needs_model": preset is None}
    try:
        if not 0 < len(wish) <= LONGEST_WISH:
            raise BadInput(f"Say what you want in a sentence or a few, at most {LONGEST_WISH:,} characters.")
        if preset is None:
            raise BadInput("A model drafts this for you, and none is set up yet.")
        budgets.spend(request.workspace)
        drafted = asyncio.run(draft(spec, wish, scene.models, preset))
        changes = difference(spec, drafted)
        if not changes.changes:
            raise BadInput("The model changed nothing. Say more exactly what should be different.")
    except Refused:
        raise
    except CallsheetError as error:
        return render(request, "workflows/draft.html", context | {"error": str(error)})
    drawing = draw(changes.drawing, marks=changes.marks)
    context |= {"changes": changes.changes, "drawing": drawing, "source": yaml_file.dump(drafted)}
    return render(request, "workflows/draft.html", context)


def outline(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    """The drawing as a list, for screen readers and for finding a node."""
    spec = workflow_or_404(request, workflow_id).head.spec()
    rows: dict[str, dict[str, Any]] = {
        key: {"id": key, "name": spec.name_of(key), "node": node, "starts": key in starts, "arrows": []}
        for starts in [spec.starts]
        for key, node in spec.nodes.items()
    }
    for edge in spec.edges():
        words = arrow_words(edge, spec)
        sentence = arrows.sentence(spec, edge.source, edge.kind, edge.arrow.to)
        rows[edge.source]["arrows"].append((edge.id, sentence, "" if words in sentence else words))
    context = {"rows": rows.values(), "connecting": "connect" in request.GET}
    return render(request, "workflows/outline.html", context)


@require_POST
def mcp_tools(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    from orchestration.tools.mcp import list_tools

    spec = workflow_or_404(request, workflow_id).head.spec()
    node = spec.nodes.get(node_id := request.POST.get("node", ""))
    if not isinstance(node, Mcp):
        raise BadInput("That node is no longer on the drawing.")
    alone = spec.model_copy(update={"nodes": {node_id: node}, "workflows": {}, "preamble_file": ""})
    if allowed := request.POST.getlist("allow"):
        reach.allow_needs(request, alone, allowed)
    context: dict[str, Any] = {"node": node, "node_id": node_id}
    try:
        if unmet := reach.unmet_needs(request.workspace, alone):
            return render(request, "workflows/tools.html#ask", context | {"needs": unmet})
        context["tools"] = asyncio.run(list_tools(node, host_for(request.workspace), spec))
    except CallsheetError as error:
        context["error"] = str(error)
    return render(request, "workflows/tools.html", context)


@require_POST
def open_inner(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    """Opens the workflow that a node runs. One that was kept inside, or none, becomes a stored workflow."""
    workflow, node_id = workflow_or_404(request, workflow_id), request.POST.get("node", "")
    with actions.editing(workflow) as spec:
        node = spec.nodes.get(node_id)
        if not isinstance(node, SubWorkflow):
            raise BadInput("That node is no longer on the drawing.")
        if (stored := stored_id(node.workflow)) and node.workflow not in spec.workflows:
            return HttpResponseClientRedirect(workflow_or_404(request, stored).get_absolute_url())
        inner = actions.create(request.workspace, standing_alone(spec, node_id), request.user)
        changed = arrows.with_settings(spec, node_id, workflow=str(inner.id))
        actions.save(workflow, changed, request.user, f"Made “{inner.name}” a workflow of its own")
    return HttpResponseClientRedirect(inner.get_absolute_url())
