"""Draws, alters and removes arrows. The arrows from Start are the workflow's `start` list."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from orchestration.drawing.words import KIND_WORDS
from orchestration.errors import BadInput
from orchestration.spec import (
    ARROW_TYPES,
    START,
    Agent,
    Arrow,
    ArrowKind,
    BaseNode,
    Edge,
    Person,
    Then,
    WorkflowSpec,
    edge_id,
)
from orchestration.spec.checks import refusal
from orchestration.spec.plan import handoff_targets, reach

from .edit import Edit, Selection


def with_nodes(spec: WorkflowSpec, nodes: Mapping[str, BaseNode]) -> WorkflowSpec:
    return spec.model_copy(update={"nodes": {**spec.nodes, **nodes}})


def with_settings(spec: WorkflowSpec, node_id: str, **settings: Any) -> WorkflowSpec:
    return with_nodes(spec, {node_id: spec.nodes[node_id].model_copy(update=settings)})


def with_starts(spec: WorkflowSpec, starts: Iterable[str]) -> WorkflowSpec:
    start = list(dict.fromkeys(starts))
    return spec.model_copy(update={"start": [] if start == list(spec.nodes)[:1] else start})


def id_of(edge: Edge) -> str:
    """The edge's id on the drawing."""
    return edge_id(START, "start", edge.place) if edge.source == START else edge.id


def all_edges(spec: WorkflowSpec) -> Iterator[Edge]:
    yield from (Edge(START, "then", place, Then(to=to)) for place, to in enumerate(spec.starts))
    yield from spec.edges()


def find_edge(spec: WorkflowSpec, wanted: str) -> Edge | None:
    return next((edge for edge in all_edges(spec) if id_of(edge) == wanted), None)


def title(spec: WorkflowSpec, node_id: str) -> str:
    return "Start" if node_id == START else spec.name_of(node_id)


def sentence(spec: WorkflowSpec, source: str, kind: ArrowKind, target: str) -> str:
    return f"{title(spec, source)}{',' * (kind == 'then')} {KIND_WORDS[kind]} {title(spec, target)}"


def why_not(spec: WorkflowSpec, source: str, kind: ArrowKind, target: str) -> str | None:
    """Why this arrow cannot be drawn, if it cannot."""
    if target == START:
        return "Nothing can lead into Start. To go round again, point the arrow at the first step."
    if source != START:
        return refusal(spec, source, kind, target)
    if kind != "then":
        return "Start only says which step comes first."
    if target not in spec.nodes:
        return "That node is no longer on the drawing."
    return f"A run already starts at “{spec.name_of(target)}”." if target in spec.starts else None


def with_arrow(spec: WorkflowSpec, edge: Edge, arrow: Arrow | None) -> WorkflowSpec:
    """Puts `arrow` in the place of an edge, or with None removes the edge."""
    kept = [arrow] if arrow else []
    if edge.source == START:
        starts = spec.starts
        starts[edge.place : edge.place + 1] = [arrow.to for arrow in kept]
        if not starts:
            raise BadInput("A run has to start somewhere. Point this arrow at another node instead.")
        return with_starts(spec, starts)
    arrows = list(getattr(spec.nodes[edge.source], edge.kind))
    arrows[edge.place : edge.place + 1] = kept
    return with_settings(spec, edge.source, **{edge.kind: arrows})


def connect(spec: WorkflowSpec, source: str, kind: ArrowKind, target: str, like: Arrow | None = None) -> Edit:
    """Adds an arrow, with those settings of `like` that this kind of arrow has."""
    if reason := why_not(spec, source, kind, target):
        raise BadInput(reason)
    summary = f"Connected: {sentence(spec, source, kind, target)}"
    if source == START:
        return Edit(with_starts(spec, [*spec.starts, target]), summary)
    settings = {key: value for key, value in like or () if key in ARROW_TYPES[kind].model_fields}
    arrows = [*getattr(spec.nodes[source], kind), ARROW_TYPES[kind].model_validate(settings | {"to": target})]
    selection = Selection(edge=edge_id(source, kind, len(arrows) - 1))
    return Edit(with_settings(spec, source, **{kind: arrows}), summary, selection)


def draw(spec: WorkflowSpec, source: str, kind: ArrowKind, target: str) -> Edit:
    """Adds an arrow drawn by hand. One from an approval back to an earlier step is meant for a rejection."""

    def onward(node_id: str) -> list[str]:
        steps = [arrow.to for arrow in spec.nodes[node_id].then if arrow.to in spec.nodes]
        return steps + handoff_targets(spec, node_id)

    node = spec.nodes.get(source)
    is_approval = isinstance(node, Person) and node.approves
    sends_back = is_approval and target in spec.nodes and source in reach([target], onward)
    return connect(spec, source, kind, target, Then(to=target, rejected=True) if sends_back else None)


def disconnect(spec: WorkflowSpec, edge: Edge) -> Edit:
    summary = f"Removed the arrow: {sentence(spec, edge.source, edge.kind, edge.arrow.to)}"
    return Edit(with_arrow(spec, edge, None), summary, Selection())


def change_kind(spec: WorkflowSpec, edge: Edge, kind: ArrowKind) -> Edit:
    if kind == edge.kind:
        return Edit(spec, "")
    edit = connect(with_arrow(spec, edge, None), edge.source, kind, edge.arrow.to, edge.arrow)
    return edit._replace(summary=f"Changed an arrow: {sentence(spec, edge.source, kind, edge.arrow.to)}")


def reverse(spec: WorkflowSpec, edge: Edge) -> Edit:
    if reason := edge.source == START and why_not(spec, edge.arrow.to, "then", START):
        raise BadInput(reason)
    edit = connect(with_arrow(spec, edge, None), edge.arrow.to, edge.kind, edge.source, edge.arrow)
    return edit._replace(
        summary=f"Reversed an arrow: {sentence(spec, edge.arrow.to, edge.kind, edge.source)}"
    )


def retarget(spec: WorkflowSpec, edge: Edge, target: str) -> Edit:
    if target == edge.arrow.to:
        return Edit(spec, "")
    others = spec if edge.source == START else with_arrow(spec, edge, None)
    if reason := why_not(others, edge.source, edge.kind, target):
        raise BadInput(reason)
    changed = with_arrow(spec, edge, edge.arrow.model_copy(update={"to": target}))
    return Edit(changed, f"Moved an arrow: {sentence(spec, edge.source, edge.kind, target)}")


def try_earlier(spec: WorkflowSpec, edge: Edge) -> Edit:
    """Swaps an arrow with the one before it, which matters where only the first true one is taken."""
    if edge.source == START or edge.place == 0:
        return Edit(spec, "")
    arrows = list(getattr(spec.nodes[edge.source], edge.kind))
    arrows.insert(edge.place - 1, arrows.pop(edge.place))
    selection = Selection(edge=edge_id(edge.source, edge.kind, edge.place - 1))
    changed = with_settings(spec, edge.source, **{edge.kind: arrows})
    return Edit(changed, f"Reordered the arrows from “{spec.name_of(edge.source)}”", selection)


def keeping_targets(node: BaseNode, targets: Mapping[str, str]) -> BaseNode:
    """The node with only its arrows to the keys of `targets`, each now pointing at that key's value."""
    if all(targets.get(arrow.to) == arrow.to for _, arrow in node.arrows()):
        return node
    kinds = ARROW_TYPES if isinstance(node, Agent) else ["then"]
    update = {
        kind: [a.model_copy(update={"to": targets[a.to]}) for a in getattr(node, kind) if a.to in targets]
        for kind in kinds
    }
    return node.model_copy(update=update)
