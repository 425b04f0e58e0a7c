"""Adds, names, places, copies and removes nodes."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from orchestration.errors import BadInput
from orchestration.spec import (
    MAX_NODES,
    NODE_TYPES,
    START,
    Agent,
    ArrowKind,
    BaseNode,
    Edge,
    OutputField,
    WorkflowSpec,
)
from orchestration.spec.names import reference
from orchestration.spec.patterns import PATTERNS
from orchestration.spec.renaming import named_in_code, rename

from . import arrows
from .arrows import with_nodes, with_settings, with_starts
from .edit import Edit, Selection
from .ids import new_id

SHARED_SECTIONS = ("inputs", "variables", "models", "commands", "files", "workflows")
FIRST_SETTINGS: dict[str, dict[str, Any]] = {
    "python": {
        "code": 'def main(previous: str) -> str:\n    """Say here what it does."""\n    return previous\n'
    },
    "http": {"action": "read_page"},
    "person": {"ask": "Is this good to go?"},
}


def require_room(spec: WorkflowSpec, more: int) -> None:
    if len(spec.nodes) + more > MAX_NODES:
        raise BadInput(
            f"A workflow can have at most {MAX_NODES:,} nodes. Move some into a workflow of their own."
        )


def unused_name(name: str, taken: set[str]) -> str:
    return next(new for n in count(1) if (new := f"{name} {n}" if n > 1 else name) not in taken)


def add(spec: WorkflowSpec, kind: str) -> Edit:
    require_room(spec, 1)
    if kind not in NODE_TYPES:
        raise BadInput(f"There is no kind of node called “{kind}”.")
    name = unused_name(NODE_TYPES[kind].noun, set(map(spec.name_of, spec.nodes)))
    node_id = new_id(spec, name, kind)
    node = NODE_TYPES[kind].model_validate({"name": name, **FIRST_SETTINGS.get(kind, {})})
    return Edit(with_nodes(spec, {node_id: node}), f"Added “{name}”", Selection.of(node_id), "name")


def add_connected(spec: WorkflowSpec, kind: str, source: str, arrow: ArrowKind) -> Edit:
    added = add(spec, kind)
    if not spec.nodes:
        return added
    return added._replace(spec=arrows.connect(added.spec, source, arrow, _last(added.spec)).spec)


def insert(spec: WorkflowSpec, edge: Edge, kind: str) -> Edit:
    """Puts a new node on an arrow. The arrow's label and condition stay on the first half."""
    added = add(spec, kind)
    node_id = _last(added.spec)
    if edge.kind != "then" and kind != "agent":
        raise BadInput("Only an agent can pass on a call or a handoff. Make this a “then” arrow first.")
    changed = arrows.retarget(added.spec, edge, node_id).spec
    return added._replace(spec=arrows.connect(changed, node_id, edge.kind, edge.arrow.to).spec)


def set_name(spec: WorkflowSpec, node_id: str, name: str) -> Edit:
    """The id follows the name, so that exports read well, and every reference follows the id."""
    name = " ".join(name.split())
    changed = with_settings(spec, node_id, name=name)
    wanted = node_id if named_in_code(spec, node_id) else new_id(spec, name, node_id, own=node_id)
    if wanted != node_id:
        changed = rename(changed, node_id, wanted)
    return Edit(changed, f"Named a node “{changed.name_of(wanted)}”")


def remove(spec: WorkflowSpec, node_ids: Sequence[str]) -> Edit:
    staying = {key: key for key in spec.nodes if key not in node_ids}
    # Arrows that already pointed at nobody are not this edit's to remove.
    targets = {edge.arrow.to: edge.arrow.to for edge in spec.edges() if edge.arrow.to not in node_ids}
    update: dict[str, Any] = {
        "nodes": {key: arrows.keeping_targets(spec.nodes[key], targets) for key in staying}
    }
    if spec.result in node_ids:
        update["result"] = ""
    if spec.teamwork.final_agent in node_ids:
        update["teamwork"] = spec.teamwork.model_copy(update={"final_agent": ""})
    for key, node in update["nodes"].items():
        if getattr(node, "starting_beliefs", None):
            update["nodes"][key] = node.model_copy(update=_without_beliefs_about(node, node_ids))
    update |= _without_beliefs_about(spec, node_ids)
    starts = [key for key in spec.starts if key in staying]
    next_ones = [arrow.to for key in spec.starts if key in spec.nodes for arrow in spec.nodes[key].then]
    changed = with_starts(
        spec.model_copy(update=update), starts or [key for key in next_ones if key in staying]
    )
    return Edit(changed, f"Deleted {_named(spec, node_ids)}", Selection())


def _without_beliefs_about(holder: Agent | WorkflowSpec, node_ids: Sequence[str]) -> dict[str, Any]:
    return {
        "starting_beliefs": [belief for belief in holder.starting_beliefs if belief.about not in node_ids]
    }


def start_at(spec: WorkflowSpec, node_ids: Sequence[str]) -> Edit:
    return Edit(with_starts(spec, node_ids), f"Started at {_named(spec, node_ids)}")


def move(spec: WorkflowSpec, positions: Mapping[str, tuple[float, float]]) -> Edit:
    nodes = {
        key: spec.nodes[key].model_copy(update={"position": (float(round(x)), float(round(y)))})
        for key, (x, y) in positions.items()
    }
    return Edit(with_nodes(spec, nodes), f"Moved {_named(spec, list(positions))}")


def tidy(spec: WorkflowSpec, direction: str) -> Edit:
    placed = {
        key: node.model_copy(update={"position": None}) for key, node in spec.nodes.items() if node.position
    }
    return Edit(with_nodes(spec, placed).model_copy(update={"direction": direction}), "Tidied the drawing")


def apply_pattern(spec: WorkflowSpec, name: str, node_ids: Sequence[str]) -> Edit:
    """Wires the nodes in the order given, adding agents where the pattern needs more."""
    if name not in PATTERNS:
        raise BadInput(f"There is no pattern called “{name}”.")
    pattern, members = PATTERNS[name], list(node_ids)
    while len(members) < (pattern.at_least if node_ids else max(pattern.at_least, 2)):
        spec = add(spec, "agent").spec
        members.append(_last(spec))
    return Edit(
        pattern.apply(spec, members), f"Applied the pattern “{pattern.label}”", Selection.of(*members)
    )


def excerpt(spec: WorkflowSpec, node_ids: Sequence[str]) -> WorkflowSpec:
    """Some nodes as a workflow of their own, with the arrows among them and whatever they name."""
    among = {key: key for key in spec.nodes if key in node_ids}
    nodes = {key: arrows.keeping_targets(spec.nodes[key], among) for key in among}
    text = "".join(node.model_dump_json(exclude_defaults=True) for node in nodes.values())
    named = {
        section: {key: value for key, value in getattr(spec, section).items() if key in text}
        for section in SHARED_SECTIONS
    }
    return WorkflowSpec.model_validate({"nodes": nodes, **named})


def paste(spec: WorkflowSpec, copied: WorkflowSpec) -> Edit:
    if not copied.nodes:
        raise BadInput("There are no nodes in what was pasted.")
    require_room(spec, len(copied.nodes))
    names = set(map(spec.name_of, spec.nodes))
    for key in list(copied.nodes):
        name = unused_name(copied.name_of(key), names)
        names.add(name)
        own_name = name if name != key else ""
        copied = with_settings(copied, key, name=own_name, position=None)
        if key in spec.nodes or key in spec.inputs or key in spec.variables:
            copied = rename(copied, key, new_id(with_nodes(spec, copied.nodes), name, copied.nodes[key].kind))
    # What the workflow already has under a name wins.
    sections = {s: getattr(spec, s) | getattr(copied, s) | getattr(spec, s) for s in SHARED_SECTIONS}
    changed = with_nodes(spec, copied.nodes).model_copy(update=sections)
    if spec.simulation and (playing := [key for key, node in copied.nodes.items() if _plays(node)]):
        changed = with_starts(changed, [*spec.participants, *playing])
    return Edit(changed, f"Pasted {_named(copied, list(copied.nodes))}", Selection.of(*copied.nodes))


def _plays(node: BaseNode) -> bool:
    return node.reward is not None or node.kind == "fixed"


def _last(spec: WorkflowSpec) -> str:
    return next(reversed(spec.nodes), START)


def _named(spec: WorkflowSpec, node_ids: Sequence[str]) -> str:
    return f"“{spec.name_of(node_ids[0])}”" if len(node_ids) == 1 else f"{len(node_ids)} nodes"


def with_list_field(spec: WorkflowSpec, chosen: str) -> tuple[WorkflowSpec, str]:
    """Free text cannot be repeated over, so an agent whose answer is chosen gets a list field to fill."""
    for node_id, node in spec.nodes.items():
        is_free_text = isinstance(node, Agent) and not (node.output or node.for_each or node.coding_agent)
        if is_free_text and reference(node_id) == chosen:
            listing = with_settings(spec, node_id, output=[OutputField(name="items", type="list")])
            return listing, f"{chosen}['items']"
    return spec, chosen
