"""What a shared playback keeps of a workflow and its run."""

from collections.abc import Iterable
from typing import Any

from orchestration.engine.events import Event
from orchestration.spec.nodes import Agent
from orchestration.spec.workflow import SubWorkflow, WorkflowSpec

# Everything else is left out, so a field that is added to the journal stays private until it is listed.
PUBLIC_FIELDS = {
    *("seq", "t", "type", "path", "node", "version", "input", "agent", "rehearsal", "by", "status"),
    *("output", "answered_by", "error", "error_node", "via", "source", "edge", "index", "upstream"),
    *("to", "reason", "offered", "ignored", "number", "count", "attempt", "score", "threshold", "scores"),
    *("thresholds", "passed", "retrying", "blocking", "broken", "text", "effect", "seconds", "reused"),
    *("stopped", "handled", "round", "environment", "actions", "rewards", "total", "totals"),
}
PUBLIC_INSIDE = {
    "request": {"purpose", "wants"},
    "outcome": {"text", "usage", "approved", "tool_calls"},
    "arrows": {"edge", "to", "fired", "spent", "condition"},
}
# A provider's error can quote the prompt, a template's a variable, and a check's verdict its own rules.
HIDDEN_ERROR = "The details are left out of this playback."
CHECKS = ("judge", "guardrail")


def public_events(events: Iterable[Event]) -> list[Event]:
    """What was said and done, without prompts, variables, thinking, or the values that conditions saw."""
    shown, checks = [], set()
    for event in events:
        shown.append(public := _public(event))
        if public.get("request", {}).get("purpose") in CHECKS:
            checks.add(event["path"])
        elif "outcome" in public and event["path"] in checks:
            public["outcome"]["text"] = ""
    return shown


def _public(event: Event) -> Event:
    def only(value: Any, fields: set[str]) -> Any:
        if isinstance(value, list):
            return [only(item, fields) for item in value]
        return {key: value[key] for key in value if key in fields} if isinstance(value, dict) else {}

    public: Event = only(event, PUBLIC_FIELDS)
    public |= {key: only(event[key], fields) for key, fields in PUBLIC_INSIDE.items() if key in event}
    if event["type"] == "node_started":
        public.pop("input", None)
    if event["type"] == "guardrail":
        public["reason"] = ""
    if event["type"] in ("limit", "notice"):
        public["text"] = HIDDEN_ERROR
    if public.get("error"):
        public["error"] = HIDDEN_ERROR
    if "outcome" in public and event["effect"] not in ("model", "person"):
        public["outcome"] = {}
    elif "outcome" in public and public["outcome"].get("tool_calls"):
        public["outcome"]["tool_calls"] = only(public["outcome"]["tool_calls"], {"name"})
    return public


def public_workflow(workflow: WorkflowSpec) -> WorkflowSpec:
    """The drawing alone: names, descriptions and arrows."""
    nodes = {}
    for node_id, node in workflow.nodes.items():
        kept = {"name", "then", "position", *(("calls", "handoffs") if isinstance(node, Agent) else ())}
        fields = {name: getattr(node, name) for name in kept}
        if isinstance(node, SubWorkflow):
            inner = node.workflow
            fields["workflow"] = inner if isinstance(inner, str) else public_workflow(inner)
        nodes[node_id] = type(node)(description=node.description or node.noun, **fields)
    return WorkflowSpec.model_validate(
        {
            **workflow.model_dump(include={"name", "description", "start", "direction"}),
            "simulation": workflow.simulation and {"environment": workflow.simulation.environment},
            "nodes": nodes,
            "workflows": {name: public_workflow(inner) for name, inner in workflow.workflows.items()},
        }
    )
