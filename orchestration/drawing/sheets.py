"""What the player has to know of a workflow and of those inside it. Each drawing is a sheet."""

from typing import Any

from orchestration.spec.base import START
from orchestration.spec.workflow import WorkflowSpec

from .facts import inner_workflow
from .settings import all_settings
from .svg import draw, links_of
from .words import condition_words, names_in


def sheets_of(workflow: WorkflowSpec, *, settings: bool) -> list[dict[str, Any]]:
    """Mappings by id are lists of pairs, as an id may be any text, such as "__proto__"."""
    found: list[tuple[WorkflowSpec, ...]] = [(workflow,)]
    numbers = {id(workflow): 0}
    sheets = []
    for number, around in enumerate(found):
        current = around[0]
        nodes = []
        for node_id, node in current.nodes.items():
            about: dict[str, Any] = {"name": current.name_of(node_id), "kind": node.kind}
            if inner := inner_workflow(node, *around):
                about["inner"] = numbers.setdefault(id(inner), len(found))
                if about["inner"] == len(found):
                    found.append((inner, *around))
            nodes.append((node_id, about))
        conditions = {arrow.if_ for node in current.nodes.values() for arrow in node.then if arrow.if_}
        sheets.append(
            {
                "number": number,
                "name": current.name or ("a sub-workflow" if number else "the workflow"),
                "nodes": nodes,
                "inputs": [(name, field.label or name) for name, field in current.inputs.items()],
                "environment": _environment(current),
                "starts": [(link.id, link.target) for link in links_of(current) if link.source == START],
                "conditions": [
                    (text, {"words": condition_words(text, current), "names": names_in(text, current)})
                    for text in sorted(conditions)
                ],
                "svg": draw(current) if number else None,
                "settings": all_settings(current) if settings else None,
            }
        )
    return sheets


def _environment(workflow: WorkflowSpec) -> list[dict[str, Any]] | None:
    """None unless it is a simulation."""
    if not (simulation := workflow.simulation):
        return None
    return [
        {"name": name, "label": simulation.label_of(name), "bounds": [quantity.min, quantity.max]}
        for name, quantity in simulation.environment.items()
    ]
