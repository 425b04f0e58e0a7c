"""What is wrong with a drawing, and the one click that mends it where there is one."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from orchestration.engine.preflight import presets_used_by
from orchestration.errors import BadInput
from orchestration.spec import START, Input, Preset, WorkflowSpec
from orchestration.spec.checks import check
from orchestration.spec.problems import Problem

from . import actions
from .edits import arrows
from .edits.edit import Edit
from .models import REMEMBERED_SPECS, Revision
from .panel.scene import Scene


class Remedy(NamedTuple):
    label: str
    # What the editor sends for it, or None for the form that adds a connection.
    command: dict[str, Any] | None


def examine(scene: Scene) -> tuple[WorkflowSpec, list[Problem]]:
    """The latest revision with the stored workflows that it runs, and its problems, errors first."""
    try:
        spec, missing = actions.bundled(scene.workflow.head), []
    except BadInput as error:
        spec, missing = scene.spec, [Problem("error", "missing_workflow", str(error))]
    checked = _problems_of(scene.workflow.head) if spec is scene.spec else check(spec)
    found = [*missing, *_model_problems(scene), *checked] if spec.nodes else []
    return spec, sorted(found, key=lambda problem: problem.severity != "error")


@lru_cache(maxsize=REMEMBERED_SPECS)
def _problems_of(revision: Revision) -> list[Problem]:
    """Every click asks again, and a revision never changes."""
    return check(revision.spec())


def _model_problems(scene: Scene) -> Iterator[Problem]:
    """One problem for each model that cannot be reached, on the first node that needs it."""
    spec, seen = scene.spec, set()
    first_users: dict[str, str] = {}
    for node_id, node in spec.nodes.items():
        for name in presets_used_by(node):
            first_users.setdefault(name or next(iter(spec.models), ""), node_id)
    for name, node_id in first_users.items():
        message = _why_unusable(scene, spec.models.get(name) or scene.workspace_preset or Preset())
        if message and message not in seen:
            seen.add(message)
            yield Problem("error", "no_model", message, node_id, "model")


def _why_unusable(scene: Scene, preset: Preset) -> str:
    if not scene.connections:
        return "It needs a model, and none is set up yet. You can rehearse without one."
    return scene.models.problem(preset) or ""


def remedy(scene: Scene, problem: Problem) -> Remedy | None:
    spec, node_id = scene.spec, problem.node or ""
    node, here = spec.nodes.get(node_id), {"selection": {"nodes": [node_id]}}
    on_arrow = {"selection": {"edge": problem.edge}}
    match problem.code:
        case "no_model" if scene.workspace_preset:
            return Remedy(f"Use {scene.describe(scene.workspace_preset)}", {"op": "use_workspace_model"})
        case "no_model":
            return Remedy("Add a model", None)
        case "unreachable" if spec.simulation:
            command = {"op": "connect", "selection": {"nodes": [START, node_id]}, "arrow": "then"}
            return Remedy("Make it a participant", command)
        case "unreachable" if last := _last_step(spec, node_id):
            command = {"op": "connect", "selection": {"nodes": [last, node_id]}, "arrow": "then"}
            return Remedy(f"Run it after “{spec.name_of(last)}”", command)
        case "no_finish" if stuck := _must_hand_off(spec, node_id):
            command = {"op": "set", "path": "must_hand_off", "selection": {"nodes": [stuck]}}
            return Remedy(f"Let “{spec.name_of(stuck)}” answer", command)
        case "unknown_node" if problem.edge:
            return Remedy("Remove the arrow", {"op": "delete", **on_arrow})
        case "unknown_preset" if node and problem.field:
            return Remedy("Use the default model", {"op": "set", "path": problem.field, **here})
        case "unknown_name" if (name := problem.name) and name not in spec.nodes:
            return Remedy(f"Ask for “{name}” on the Run form", {"op": "add_input", "name": name})
        case "ends_on_reviewer" if problem.name:
            command = {"op": "set", "path": "result", "values": [problem.name], "selection": {}}
            return Remedy(f"Make {spec.name_of(problem.name)}’s answer the result", command)
        case "endless_loop" if problem.edge:
            return Remedy("Go round 3 times, then carry on", {"op": "limit_loop", **on_arrow})
    return None


def use_workspace_model(scene: Scene) -> Edit:
    default = scene.workspace_preset
    if default is None:
        raise BadInput("This workspace has no model yet. Add one first.")
    update = {"connection": default.connection, "model": default.model}
    models = {
        name: preset.model_copy(update=update) if _why_unusable(scene, preset) else preset
        for name, preset in scene.spec.models.items()
    }
    return Edit(scene.spec.model_copy(update={"models": models}), f"Switched to {scene.describe(default)}")


def add_input(spec: WorkflowSpec, name: str) -> Edit:
    if not name.isidentifier() or len(name) > 200:
        raise BadInput(f"“{name}” cannot be the name of an input.")
    asked = spec.inputs.get(name) or Input(label=name.replace("_", " ").capitalize())
    return Edit(spec.model_copy(update={"inputs": spec.inputs | {name: asked}}), f"Added the input “{name}”")


def _last_step(spec: WorkflowSpec, newcomer: str) -> str:
    """Where the path from Start ends, following the first arrow each time."""
    last, passed, onward = "", set(), spec.starts
    while step := next((key for key in onward if key in spec.nodes and key not in passed), ""):
        last, onward = step, [arrow.to for arrow in spec.nodes[step].then]
        passed.add(step)
    return last if last and not arrows.why_not(spec, last, "then", newcomer) else ""


def _must_hand_off(spec: WorkflowSpec, node_id: str) -> str:
    return node_id if getattr(spec.nodes.get(node_id), "must_hand_off", False) else ""
