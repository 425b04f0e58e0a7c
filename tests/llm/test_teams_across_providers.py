"""Whole runs, in which each agent's provider holds the engine to its rules."""

import asyncio
from contextlib import ExitStack
from itertools import pairwise

import pytest

from orchestration.engine.execution import Execution, Job
from orchestration.engine.logfile import LogFile, read_log
from orchestration.engine.summary import summarize
from orchestration.llm.client import Models
from orchestration.tools.host import Host
from tests.support.providers import (
    AnthropicServer,
    GeminiServer,
    MistralServer,
    OllamaServer,
    OpenAIServer,
    signature,
)
from tests.support.running import asked_of, flow
from tests.support.scripted import call, error, say

THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}


def execute(workflow, servers, log, **options):
    models = Models({server.kind: server.connection(server.kind) for server in servers})
    job = Job(workflow, "the request")
    with LogFile(log, resume=log.exists()) as store:
        asyncio.run(
            Execution(
                job, models=models, host=Host(), store=store, on_text=lambda event: None, **options
            ).run()
        )
    return summarize(read_log(log))


@pytest.mark.parametrize("order", [1, -1], ids=["from Anthropic", "from Ollama"])
def test_a_request_is_handed_from_provider_to_provider(order, tmp_path):
    kinds = [AnthropicServer, GeminiServer, MistralServer, OpenAIServer, OllamaServer][::order]
    names = [kind.kind for kind in kinds]
    following = dict(pairwise(names))
    nodes = {name: {"model": name, "calls": ["helper"], "handoffs": following.get(name)} for name in names}
    presets = {name: {"connection": name, "extra": THINKING if name == "anthropic" else {}} for name in names}
    workflow = flow(nodes | {"helper": {"model": "openai"}}, models=presets)

    def script(name):
        ending = call(f"transfer_to_{following[name]}") if name in following else say("The answer.")
        return {
            f"[{name}]": [
                say("", thinking="Hm.") + call("call_helper", input=name),
                say("", thinking="So.") + ending,
            ],
            "[helper]": " ",
        }

    with ExitStack() as stack:
        servers = [stack.enter_context(kind(script(kind.kind))) for kind in kinds]
        summary = execute(workflow, servers, tmp_path / "run.jsonl")
    assert (summary.error, summary.output, summary.path) == (None, "The answer.", names)
    assert [server.refused for server in servers] == [[]] * len(servers)
    assert all("the request" in asked_of(server.requests, server.kind)[0].text for server in servers)
    assert summary.to_data()["usage"]["input_tokens"] == sum(server.input_tokens for server in servers)


@pytest.mark.parametrize("Server", [AnthropicServer, GeminiServer])
def test_thinking_and_signatures_survive_a_resume(Server, tmp_path):
    extra = THINKING if Server is AnthropicServer else {}
    workflow = flow({"lead": {"calls": ["helper"]}, "helper": {}}, models={"main": {"extra": extra}})
    log = tmp_path / "run.jsonl"
    script = [
        say("", thinking="I need help here.") + call("call_helper", input="x"),
        "Helped.",
        error(400),
        "Done.",
    ]
    with Server(script) as server:
        assert execute(workflow, [server], log).status == "failed"
        assert execute(workflow, [server], log, history=read_log(log), resumed_by="person").output == "Done."
    assert server.requests[3] == server.requests[2]
    assert signature("I need help here." if extra else "call_helper") in server.requests[3].text
    assert server.refused == []


def test_a_fallback_at_another_provider_takes_over_in_the_middle_of_a_turn(tmp_path):
    presets = {
        "main": {"connection": "anthropic", "extra": THINKING, "fallbacks": ["spare"]},
        "spare": {"connection": "gemini"},
    }
    workflow = flow({"lead": {"calls": ["helper"]}, "helper": {}}, models=presets)
    script = [say("", thinking="Hm.") + call("call_helper", input="x"), "It is 42.", error(529)]
    with AnthropicServer(script) as first, GeminiServer(["Done."]) as second:
        assert execute(workflow, [first, second], tmp_path / "run.jsonl").output == "Done."
    assert "It is 42." in second.requests[0].text
    assert second.refused == []
