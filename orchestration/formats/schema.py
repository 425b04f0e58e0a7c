"""The JSON Schema of the workflow file. `python -m orchestration.formats.schema` prints it."""

import json
from typing import Any

from orchestration.spec import NODE_TYPES, WorkflowSpec


def json_schema() -> dict[str, Any]:
    schema = WorkflowSpec.model_json_schema()
    parts = schema["$defs"]
    for kind, node_type in NODE_TYPES.items():
        if kind != "agent":
            parts[node_type.__name__]["required"] = ["kind"]
    for part in parts.values():
        for field in part.get("properties", {}).values():
            field.pop("group", None)
            field.pop("widget", None)
    nodes = parts["WorkflowSpec"]["properties"]["nodes"]
    for node in [*nodes.get("patternProperties", {}).values(), nodes.get("additionalProperties")]:
        if isinstance(node, dict):
            node["oneOf"].append({"type": "null"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Callsheet workflow"} | schema


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2, ensure_ascii=False))
