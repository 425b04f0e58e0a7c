"""Runs a workflow, written as plain data, against a scripted model."""

from orchestration import RunFailed, Workflow
from tests.support.scripted import ScriptedServer


def flow(nodes, **settings):
    """Each agent's instructions start with its id in brackets, for a script to match on."""
    marked = {
        node_id: node
        if "kind" in node
        else {**node, "instructions": f"[{node_id}] {node.get('instructions', '')}"}
        for node_id, node in nodes.items()
    }
    return Workflow.model_validate({"nodes": marked, **settings})


def attempt(workflow, server, text="the request", **options):
    try:
        return workflow.run(text, connections=[server.connection()], **options)
    except RunFailed as failure:
        return failure.result


def play(workflow, script=(), text="the request", **options):
    """The result, whatever its status, and the requests that the model got."""
    with ScriptedServer(script) as server:
        return attempt(workflow, server, text, **options), server.requests


def python(body, parameters="", **settings):
    lines = "\n    ".join(body.split("\n"))
    return {"kind": "python", "code": f"def main({parameters}):\n    {lines}\n", **settings}


def constant(value, **settings):
    return python(f"return {value!r}", **settings)


def told(result, kind):
    return [event for event in result.events if event["type"] == kind]


def asked_of(requests, node_id):
    return [request for request in requests if f"[{node_id}]" in request.system]
