"""Callsheet's own workflow file."""

import json
from typing import Any, TypeVar

from pydantic import ValidationError

from orchestration.spec import NODE_TYPES, Input, Part, WorkflowSpec

from .keys import drop_keys
from .mistakes import first_mistake
from .reading import BadFile, Loaded, without_fence
from .shapes import Shape, settings_of
from .yaml_tree import is_nothing, line_of, read_tree, typed
from .yaml_writer import write_yaml

AnyPart = TypeVar("AnyPart", bound=Part)
TEXT_INPUTS = ("text", "long_text", "choice")


def parse(text: str) -> Loaded:
    return from_data(read_tree(without_fence(text)))


def dump(workflow: WorkflowSpec) -> str:
    return write_yaml(_tidy(workflow.to_data()), spread=frozenset({"nodes", "workflows", "files"}))


def from_data(data: Any) -> Loaded:
    """The workflow in a YAML tree, or in plain data of the same form. Every reader ends here."""
    if data is None:
        raise BadFile("This file is empty. A workflow needs at least “nodes:” with one node under it.")
    if not isinstance(data, dict):
        raise BadFile(
            "This is not a workflow: it should have “nodes:” with the nodes under it.", line_of(data)
        )
    # The version first: whatever else is strange in a newer file is no mistake of its writer's.
    validate(WorkflowSpec, {key: value for key, value in data.items() if key == "callsheet"})
    notes: list[str] = []
    return Loaded(validate(WorkflowSpec, drop_keys(data, notes)), notes)


def validate(part: type[AnyPart], data: dict[str, Any]) -> AnyPart:
    try:
        return part.model_validate(_conform_part(data, part))
    except ValidationError as error:
        raise first_mistake(error, part, data) from None


def _conform(value: Any, shape: Shape) -> Any:
    """Leaves typed text for pydantic to read, except in fields that take a value of any type."""
    if shape.kind == "any":
        return typed(value)
    if shape.kind == "node" and is_nothing(value):
        return {}
    if shape.kind == "node" and isinstance(value, dict):
        node_type = NODE_TYPES.get(str(value.get("kind", "agent")))
        return _conform_part(value, node_type) if node_type else {"kind": str(value["kind"])}
    if shape.kind == "part" and isinstance(value, dict):
        return _conform_part(value, shape.part)
    if shape.kind == "map" and shape.item and isinstance(value, dict):
        left_empty = shape.item.kind == "part"
        return {
            key: {} if left_empty and is_nothing(item) else _conform(item, shape.item)
            for key, item in value.items()
        }
    if shape.kind == "list" and shape.item:
        if isinstance(value, list):
            return [_conform(item, shape.item) for item in value]
        return _conform(value, shape.item)
    return value


def _conform_part(data: dict[str, Any], part: type[Part]) -> dict[str, Any]:
    settings = settings_of(part)
    conformed = {}
    for key, value in data.items():
        if key not in settings:
            conformed[key] = value
        elif not is_nothing(value):
            conformed[key] = _conform(value, settings[key].shape)
    if part is Input and data.get("type", "text") in TEXT_INPUTS and "default" in conformed:
        written = data["default"]
        if isinstance(written, str) and json.dumps(conformed["default"]) != written.replace(".0e", "e"):
            conformed["default"] = str(written)
    return conformed


def _tidy(data: Any, shape: Shape = Shape("part", WorkflowSpec)) -> Any:  # noqa: B008
    """Writes 60.0 as 60 in fields where the two are the same."""
    if shape.kind == "scalar":
        return int(data) if isinstance(data, float) and data.is_integer() and abs(data) < 1e15 else data
    if isinstance(data, list) and shape.item:
        return [_tidy(item, shape.item) for item in data]
    if not isinstance(data, dict) or shape.kind == "any":
        return data
    if shape.item:
        return {key: _tidy(item, shape.item) for key, item in data.items()}
    settings = settings_of(NODE_TYPES[data.get("kind", "agent")] if shape.kind == "node" else shape.part)
    return {key: _tidy(item, settings[key].shape) for key, item in data.items()}
