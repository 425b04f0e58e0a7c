"""Small workflows for tests of the server, and a way to put one on a running app."""

import uuid
from itertools import pairwise

import yaml

from tests.support.app import eventually


def chain(*names):
    """Agents in a row. Each one's instructions are "You are <name>.", for a scripted server to match."""
    nodes = {name: {"instructions": f"You are {name}."} for name in names}
    for name, following in pairwise(names):
        nodes[name]["then"] = [following]
    return {"name": "Chain", "nodes": nodes}


def approval():
    workflow = chain("writer", "approve", "sender")
    workflow["nodes"]["approve"] = {"kind": "person", "ask": "Send this reply?", "then": ["sender"]}
    return workflow | {"name": "Approval"}


def connect(app, server, **settings):
    """Adds a connection to a scripted server, under a name of its own."""
    body = {"name": f"scripted-{uuid.uuid4().hex[:6]}", "kind": "openai_compatible", "base_url": server.url}
    return app.api("/connections", body | {"default_model": "scripted"} | settings)


def upload(app, workflow, server=None, **settings):
    """The id of a new workflow, which runs on `server`."""
    if server:
        preset = {"connection": connect(app, server, **settings)["name"], "model": "scripted"}
        workflow = workflow | {"models": {"main": preset}}
    return app.api("/workflows", {"source": yaml.safe_dump({"callsheet": 1, **workflow}, sort_keys=False)})[
        "id"
    ]


def start(app, workflow_id, text="Hello", **options):
    return app.api(f"/workflows/{workflow_id}/runs", {"input": text, **options})


def reaches(app, run, *statuses, seconds=30):
    """The run, once it has one of these statuses."""
    return eventually(lambda: (now := app.api(f"/runs/{run['id']}"))["status"] in statuses and now, seconds)
