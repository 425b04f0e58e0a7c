"""What the editor shows, as HTML fragments. The first page and every answer to an edit are made of these."""

import json
from typing import Any

from django.template.loader import render_to_string

from designer.accounts.access import WorkspaceRequest, has_role
from orchestration.drawing.svg import draw, draw_node
from orchestration.spec import START, WorkflowSpec
from orchestration.spec.problems import Problem

from . import deltas, problems
from .commands import subject_of
from .edits.edit import Selection
from .models import Workflow
from .panel.content import MENUS, panel_context
from .panel.scene import Scene

MOST_LISTED_PROBLEMS = 30


def editor_state(
    request: WorkspaceRequest, workflow: Workflow, selection: Selection, *, shown: int = 0, flagged: str = ""
) -> dict[str, Any]:
    """`shown` and `flagged` name the revision and problems that the tab has drawn already."""
    head, spec = workflow.head, workflow.head.spec()
    selection = selection.model_copy(update={"nodes": tuple(key for key in selection.nodes if key != START)})
    subject = subject_of(spec, selection)
    scene = Scene(workflow, spec, subject.edge.source if subject.edge else subject.node_id)
    drawn, found = problems.examine(scene)
    can_edit = has_role(request, "editor")

    def listed(some: list[Problem]) -> list[dict[str, Any]]:
        return [_listed(scene, problem) for problem in some[:MOST_LISTED_PROBLEMS]]

    own = [
        p for p in found if (p.edge == selection.edge if selection.edge else (p.node or "") == selection.node)
    ]
    common = {"workflow": workflow, "scene": scene, "can_edit": can_edit, "revision": head.number}
    panel = common | MENUS | panel_context(scene, subject, selection) | {"problems": listed(own)}
    state = {
        "revision": head.number,
        "name": workflow.name,
        "selection": selection.model_dump(),
        "canUndo": can_edit and head.undo_to is not None,
        "canRedo": can_edit and head.redo_to is not None,
        "empty": not spec.nodes,
        "flagged": deltas.fingerprint([(p.node, p.edge, p.severity, p.code, p.field) for p in found]),
        "panel": render_to_string("workflows/panel/panel.html", panel),
        "problems": render_to_string(
            "workflows/problems.html#menu", common | {"problems": listed(found), "count": len(found)}
        ),
    }
    same_flags = flagged == state["flagged"]
    if same_flags and shown == head.number:
        return state
    if same_flags and (node_id := _only_card_changed(workflow, shown)):
        return state | {"card": draw_node(drawn, node_id, problems=found, editable=can_edit)}
    return state | {"canvas": draw(drawn, problems=found, editable=can_edit)}


def _listed(scene: Scene, problem: Problem) -> dict[str, Any]:
    remedy = problems.remedy(scene, problem)
    where = Selection(edge=problem.edge) if problem.edge else Selection.of(*filter(None, [problem.node]))
    return {
        "problem": problem,
        "where": scene.spec.name_of(problem.node or ""),
        "show": json.dumps({"op": "show", "selection": where.model_dump(), "path": problem.field or ""}),
        "remedy": remedy,
        "command": remedy and remedy.command and json.dumps(remedy.command),
    }


def _only_card_changed(workflow: Workflow, shown: int) -> str | None:
    """The node whose text alone differs from the revision shown, as it does while someone types."""
    if shown != workflow.head.number - 1 or shown < 1:
        return None
    old: WorkflowSpec = workflow.revisions.defer("delta").get(number=shown).spec()
    new = workflow.head.spec()
    changed = deltas.changed_nodes(old, new)
    if len(changed) != 1 or list(old.nodes) != list(new.nodes) or deltas.changed_settings(old, new):
        return None
    was, now = old.nodes[changed[0]], new.nodes[changed[0]]
    same_shape = (was.name, was.position, [*was.arrows()]) == (now.name, now.position, [*now.arrows()])
    return changed[0] if same_shape else None
