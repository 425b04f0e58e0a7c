"""Workflows inside workflows. A node names a stored one by its id, and an included one by any other name."""

from collections.abc import Mapping
from uuid import UUID

from django.utils.text import slugify

from orchestration.drawing.facts import inner_workflow
from orchestration.formats.bundle import bundle
from orchestration.spec import BaseNode, SubWorkflow, WorkflowSpec

from .nodes import unused_name


def stored_id(reference: object) -> UUID | None:
    try:
        return UUID(reference) if isinstance(reference, str) else None
    except ValueError:
        return None


def standing_alone(spec: WorkflowSpec, node_id: str) -> WorkflowSpec:
    """The workflow inside a node, with the models, files and workflows that it borrowed."""
    inner = inner_workflow(spec.nodes[node_id], spec) or WorkflowSpec()
    update = {"name": inner.name or spec.name_of(node_id), "models": inner.models or spec.models}
    return bundle(inner, spec.files.get, spec.workflows.get).model_copy(update=update)


def with_readable_names(bundled: WorkflowSpec) -> WorkflowSpec:
    """Names each stored workflow after itself, since its id means nothing outside this server."""
    names: dict[str, str] = {}
    for key, inner in bundled.workflows.items():
        if stored_id(key):
            names[key] = unused_name(slugify(inner.name) or "workflow", {*bundled.workflows, *names.values()})
    return _renamed(bundled, names) if names else bundled


def _renamed(spec: WorkflowSpec, names: Mapping[str, str]) -> WorkflowSpec:
    def follow(node: BaseNode) -> BaseNode:
        if not isinstance(node, SubWorkflow):
            return node
        inner = node.workflow
        renamed = names.get(inner, inner) if isinstance(inner, str) else _renamed(inner, names)
        return node.model_copy(update={"workflow": renamed})

    nodes = {key: follow(node) for key, node in spec.nodes.items()}
    workflows = {names.get(key, key): _renamed(inner, names) for key, inner in spec.workflows.items()}
    return spec.model_copy(update={"nodes": nodes, "workflows": workflows})
