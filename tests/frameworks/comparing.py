"""Runs one workflow on our engine and as an export, against the same model."""

import json
import os
import re
import subprocess
import zlib
from collections import Counter
from dataclasses import dataclass

from aiohttp import web

from orchestration import Workflow
from orchestration.formats.export import export
from tests.frameworks.environments import python_of
from tests.support.running import attempt
from tests.support.scripted import LoopbackServer, ScriptedServer, call, say

QUIET = {"OTEL_SDK_DISABLED": "true", "LANGSMITH_TRACING": "false", "DO_NOT_TRACK": "1"}


@dataclass
class Run:
    finished: bool
    answer: str
    path: list[str]
    requests: list
    complaint: str


class Outside(LoopbackServer):
    """Stands as the proxy, so that nothing leaves this computer and a test sees what tried to."""

    def __init__(self):
        super().__init__()
        self.tried = []

    async def handle(self, request):
        self.tried.append(request.raw_path)
        return web.Response(status=403)


def on_engine(workflow, script, request, *, values=None, typed=(), folder=None, **options):
    lines = list(typed)

    def ask(question):
        line = lines.pop(0)
        word, _, text = line.partition(":")
        return {"approved": word == "yes", "text": text.strip()} if question.wants == "approval" else line

    with ScriptedServer(script) as server:
        result = attempt(
            workflow,
            server,
            request,
            variables=values or {},
            ask=ask,
            allow_programs=True,
            workdir=folder,
            **options,
        )
    output = (
        result.output
        if isinstance(result.output, str | None)
        else json.dumps(result.output, ensure_ascii=False)
    )
    return Run(result.status == "finished", output or "", result.path, server.requests, result.error or "")


def exported(workflow, target, script, request, *, folder, values=None, typed=(), env=None):
    program = folder / "exported.py"
    program.write_bytes(export(workflow, target).content)
    options = [f"--{name}={value}" for name, value in (values or {}).items()]
    with ScriptedServer(script, key="the-key") as server, Outside() as outside:
        proxies = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], outside.origin)
        # Nothing here speaks TLS, and each agent's client would load every certificate for each proxy.
        proxies["SSL_CERT_DIR"] = str(folder)
        done = subprocess.run(
            [python_of(target), program, request, *options],
            input="".join(f"{line}\n" for line in typed).encode(),
            capture_output=True,
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder), "PYTHONUTF8": "1", "NO_PROXY": "127.0.0.1"}
            | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "the-key", **proxies, **QUIET, **(env or {})},
            timeout=240,
        )
        complaint = done.stderr.decode()
        assert not server.complaints, complaint
    assert outside.tried == []
    path = re.findall(r"^-> (.*)$", complaint, re.MULTILINE)
    return Run(not done.returncode, done.stdout.decode().removesuffix("\n"), path, server.requests, complaint)


def compare(workflow, target, script, request="the request", *, folder, env=None, engine=None, **given):
    """Both have to finish alike. A full program has to have said the same to the model too."""
    ours = on_engine(workflow, script, request, folder=folder, **given, **(engine or {}))
    theirs = exported(workflow, target, script, request, folder=folder, env=env, **given)
    assert ours.finished, ours.complaint
    assert theirs.finished, theirs.complaint
    if is_full(workflow, target):
        assert sorted(map(gist, theirs.requests)) == sorted(map(gist, ours.requests))
    assert len(theirs.requests) == len(ours.requests)
    assert theirs.answer == ours.answer
    assert in_order(workflow, theirs.path) == in_order(workflow, ours.path)
    return theirs


def is_full(workflow, target):
    return b"class Context" in export(workflow, target).content


def in_order(workflow, path):
    """Steps that work side by side may start in any order."""
    forks = any(
        sum(not (arrow.if_ or arrow.when or arrow.otherwise or arrow.rejected) for arrow in node.then) > 1
        for node in workflow.nodes.values()
    )
    return Counter(path) if forks or workflow.starts[1:] else path


def gist(asked):
    return [" ".join(asked.text.split()), sorted(asked.tools), str(asked.get("tool_choice") == "required")]


def marked(workflow):
    """Each agent's instructions start with its id, for the model to know whom it speaks for."""

    def mark(data):
        for node_id, node in data["nodes"].items():
            if "kind" not in node:
                node["instructions"] = f"[{node_id}] {node.get('instructions', '')}"
            elif isinstance(node.get("workflow"), dict):
                mark(node["workflow"])
        return data

    return Workflow.model_validate(mark(workflow.to_data()))


def sample(schema):
    match schema:
        case {"enum": choices}:
            return choices[0]
        case {"type": "object", "properties": properties}:
            return {
                name: sample(part) for name, part in properties.items() if name in schema.get("required", ())
            }
        case {"type": "array", "items": {"enum": _}}:
            return []
        case {"type": "array", "items": items}:
            return [sample(items)] * 2
    return {"number": 1.0, "integer": 2, "boolean": False}.get(schema.get("type"), "some words")


ARGUMENTS = {
    "call_add_up": {"amounts": [1.5, 2]},
    "remember": {"entry": "agreed"},
    "call": {"input": "Well?"},
}


def dutiful(asked):
    """Uses each tool once, then hands off, or else answers with who it is and whose answers it has seen."""
    made = [
        made["function"]["name"] for message in asked.messages for made in message.get("tool_calls") or ()
    ]
    has_called = any(not name.startswith("transfer") for name in made)
    if not has_called and (tools := [name for name in asked.tools if not name.startswith("transfer")]):
        calls = [call(name, **ARGUMENTS.get(name) or ARGUMENTS[name.split("_")[0]]) for name in tools]
        return sum(calls[1:], calls[0])
    if handoffs := [name for name in asked.tools if name.startswith("transfer")]:
        return call(handoffs[0], reason="Yours.", note=f"<{speaker(asked)}>")
    if schema := re.search(r"fitting this schema:\n(.*)", asked.system):
        return say(sample(json.loads(schema[1])))
    seen = sorted(set(re.findall(r"<(\w+)>", str(asked.messages))))
    return say(f"<{speaker(asked)}> gives a refund, after {', '.join(seen) or 'nobody'}")


def speaker(asked):
    return re.search(r"\[(\w+)\]", asked.system)[1]


def fickle(asked):
    """Its reply depends on all that it was shown."""
    number = zlib.crc32(" ".join(asked.text.split()).encode())
    if asked.tools and not asked.results and number % 2:
        return call(asked.tools[0], input=str(number), note=str(number))
    return say(str(number))
