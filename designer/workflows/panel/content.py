"""What the panel shows for a selection."""

from typing import Any

from orchestration.drawing.words import KIND_WORDS
from orchestration.spec import NODE_TYPES, START, Agent, Edge, WorkflowSpec
from orchestration.spec.patterns import PATTERNS

from ..edits import arrows
from ..edits.edit import Selection
from ..edits.settings import Subject
from . import wording
from .form import field_of, form_of
from .scene import Scene
from .simulation import PLAYERS

INCOMING = {"handoffs": "takes over from", "calls": "helps", "then": "follows"}
OUTGOING = {"handoffs": "hands off to", "calls": "can call"}
MOST_NAMED = 3
MENUS = {
    "kinds": [
        {"kind": kind, "noun": NODE_TYPES[kind].noun, "help": help} for kind, help in wording.KINDS.items()
    ],
    "patterns": PATTERNS,
}


def panel_context(scene: Scene, subject: Subject, selection: Selection) -> dict[str, Any]:
    spec, root = scene.spec, subject.root
    if len(selection.nodes) > 1:
        return {"shows": "several", "names": [spec.name_of(key) for key in selection.nodes]}
    if subject.edge:
        return _arrow(scene, subject, subject.edge)
    context = {
        "title_field": field_of(root.child("name"), scene),
        "form": form_of(root, scene, without=("name",)),
    }
    node = scene.node
    if node is None:
        return context | {"shows": "workflow"}
    leaving = [edge for edge in spec.edges() if edge.source == scene.node_id]
    return context | {
        "shows": "node",
        "node": node,
        "node_id": scene.node_id,
        "relations": " · ".join([node.noun, *_relations(spec, scene.node_id)]),
        "leaving": [(edge, KIND_WORDS[edge.kind], spec.name_of(edge.arrow.to)) for edge in leaving],
        "players": PLAYERS if scene.node_id in spec.participants else None,
        "is_start": spec.starts == [scene.node_id],
        "candidates": [(key, spec.name_of(key)) for key in getattr(node, "candidates", ())],
    }


def arrow_choices(spec: WorkflowSpec, source: str, target: str) -> list[dict[str, Any]]:
    """Each kind of arrow between two nodes, with the reason if it cannot be drawn."""
    return [
        {
            "kind": kind,
            "verb": KIND_WORDS[kind],
            "meaning": meaning,
            "refusal": arrows.why_not(spec, source, kind, target),
        }
        for kind, meaning in wording.ARROWS.items()
    ]


def _arrow(scene: Scene, subject: Subject, edge: Edge) -> dict[str, Any]:
    spec = scene.spec
    context = {
        "shows": "arrow",
        "edge": edge,
        "title": arrows.sentence(spec, edge.source, edge.kind, edge.arrow.to),
    }
    if edge.source == START:
        return context | {"form": {"fields": [field_of(subject.root.child("to"), scene)]}}
    others = arrows.with_arrow(spec, edge, None)
    return context | {
        "form": form_of(subject.root, scene),
        "choices": arrow_choices(others, edge.source, edge.arrow.to) if isinstance(scene.node, Agent) else [],
        "can_reverse": True,
        "order_matters": edge.place > 0 and scene.node and scene.node.route == "first",
    }


def _relations(spec: WorkflowSpec, node_id: str) -> list[str]:
    related: dict[str, list[str]] = {}
    for source, kind, _, arrow in spec.edges():
        if arrow.to == node_id:
            related.setdefault(INCOMING[kind], []).append(spec.name_of(source))
        if source == node_id and kind in OUTGOING:
            related.setdefault(OUTGOING[kind], []).append(spec.name_of(arrow.to))
    return ["moves in every round" if spec.simulation else "starts the run"] * (node_id in spec.starts) + [
        f"{verb} {', '.join(names) if len(names) <= MOST_NAMED else f'{len(names)} others'}"
        for verb, names in related.items()
    ]
