"""What one revision changed, as plain data. Its size and cost follow the change, not the workflow."""

import hashlib
from collections.abc import Iterable
from typing import Any, TypedDict

from orchestration.spec import WorkflowSpec


class Delta(TypedDict, total=False):
    # None stands for a setting back at its default, or a removed node.
    settings: dict[str, Any]
    nodes: dict[str, Any]
    # Present only when the nodes are not in the order that applying `nodes` leaves.
    order: list[str]


def fingerprint(value: Any) -> str:
    return hashlib.blake2s(repr(value).encode(), digest_size=6).hexdigest()


def same(old: Any, new: Any) -> bool:
    """Equal, and in the same order: the first model preset is the default."""
    return old is new or (old == new and repr(old) == repr(new))


def changed_nodes(old: WorkflowSpec, new: WorkflowSpec) -> list[str]:
    """The ids of the nodes that were added, altered or removed."""
    altered = [key for key, node in new.nodes.items() if not same(old.nodes.get(key), node)]
    return altered + [key for key in old.nodes if key not in new.nodes]


def changed_settings(old: WorkflowSpec, new: WorkflowSpec) -> list[str]:
    names = [name for name in WorkflowSpec.model_fields if name != "nodes"]
    return [name for name in names if not same(getattr(old, name), getattr(new, name))]


def renamed(old: WorkflowSpec, new: WorkflowSpec) -> dict[str, str]:
    """A rename leaves a node in its place in the order, under an id that is new."""
    if len(old.nodes) != len(new.nodes):
        return {}
    pairs = zip(old.nodes, new.nodes, strict=True)
    return {was: now for was, now in pairs if was not in new.nodes and now not in old.nodes}


def between(old: WorkflowSpec, new: WorkflowSpec) -> Delta:
    delta: Delta = {}
    if names := changed_settings(old, new):
        data = new.model_dump(mode="json", exclude_defaults=True, include=set(names))
        delta["settings"] = {name: data.get(name) for name in names}
    if keys := changed_nodes(old, new):
        delta["nodes"] = {key: new.nodes[key].to_data() if key in new.nodes else None for key in keys}
    if [key for key in old.nodes | new.nodes if key in new.nodes] != list(new.nodes):
        delta["order"] = list(new.nodes)
    return delta


def replay(deltas: Iterable[Delta]) -> WorkflowSpec:
    """The workflow that these changes make of an empty one."""
    settings: dict[str, Any] = {}
    nodes: dict[str, Any] = {}
    for delta in deltas:
        for target, changes in ((settings, delta.get("settings", {})), (nodes, delta.get("nodes", {}))):
            for key, value in changes.items():
                if value is None:
                    del target[key]
                else:
                    target[key] = value
        if "order" in delta:
            nodes = {key: nodes[key] for key in delta["order"]}
    return WorkflowSpec.model_validate(settings | {"nodes": nodes})
