"""Two workflows as one drawing, with what was added, changed and removed marked on it."""

from typing import NamedTuple

from orchestration.spec import ARROW_KINDS, BaseNode, Edge, Part, WorkflowSpec, edge_id
from orchestration.spec.renaming import rename

from . import deltas
from .edits.arrows import sentence, with_settings


class Change(NamedTuple):
    mark: str
    text: str
    # For each text setting that changed: its label, and what it was and is.
    texts: tuple[tuple[str, str, str], ...] = ()


class Difference(NamedTuple):
    drawing: WorkflowSpec
    marks: dict[str, str]
    changes: list[Change]


def difference(old: WorkflowSpec, new: WorkflowSpec) -> Difference:
    for old_id, new_id in deltas.renamed(old, new).items():
        if _alike(old.nodes[old_id], new.nodes[new_id]):
            old = rename(old, old_id, new_id)
    removed = {key: node for key, node in old.nodes.items() if key not in new.nodes}
    drawing = new.model_copy(update={"nodes": new.nodes | removed, "start": new.starts})
    marks: dict[str, str] = {}
    changes: list[Change] = []

    def note(key: str, change: Change) -> None:
        marks[key] = change.mark
        changes.append(change)

    for key, node in drawing.nodes.items():
        name = drawing.name_of(key)
        if key in removed:
            note(key, Change("removed", f"Removed “{name}”"))
        elif key not in old.nodes:
            note(
                key,
                Change(
                    "added",
                    f"Added “{name}”",
                    _altered(type(node)(kind=node.kind, name=node.name), node, "").texts,
                ),
            )
        elif (change := _altered(old.nodes[key], node, f"“{name}”")).text:
            note(key, change)

    before = {_ends(edge): edge for edge in old.edges()}
    for edge in new.edges():
        words = sentence(drawing, *_ends(edge))  # type: ignore[arg-type]
        if (was := before.pop(_ends(edge), None)) is None:
            note(edge.id, Change("added", f"Added the arrow: {words}"))
        elif (change := _altered(was.arrow, edge.arrow, words)).text:
            note(edge.id, change)
    for edge in before.values():
        arrows, key = getattr(drawing.nodes[edge.source], edge.kind, None), edge.id
        if edge.source not in removed and arrows is not None:
            drawing = with_settings(drawing, edge.source, **{edge.kind: [*arrows, edge.arrow]})
            key = edge_id(edge.source, edge.kind, len(arrows))
        note(
            key,
            Change("removed", f"Removed the arrow: {sentence(old, edge.source, edge.kind, edge.arrow.to)}"),
        )

    if (change := _altered(old, new, "The workflow")).text:
        changes.append(change)
    return Difference(drawing, marks, changes)


def _ends(edge: Edge) -> tuple[str, str, str]:
    return edge.source, edge.kind, edge.arrow.to


def _alike(old: BaseNode, new: BaseNode) -> bool:
    """Whether this is one node under a new name, rather than another in its place."""
    return old.name == new.name or old.model_copy(update={"name": new.name}) == new


def _altered(old: Part, new: Part, subject: str) -> Change:
    fields = [
        (field.title or "Kind", was, now)
        for name, field in type(new).model_fields.items()
        if name not in (*ARROW_KINDS, "nodes")
        and not deltas.same(was := getattr(old, name, field.default), now := getattr(new, name))
    ]
    texts = tuple(
        (label, was, now) for label, was, now in fields if isinstance(was, str) and isinstance(now, str)
    )
    labels = ", ".join(label.rstrip("?").lower() for label, _, _ in fields)
    return Change("changed", f"{subject}: changed {labels}" if fields else "", texts)
