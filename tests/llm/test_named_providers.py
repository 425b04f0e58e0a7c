"""Each provider, through the real litellm, against a server that holds it to that provider's rules."""

import asyncio
import json
import re
from dataclasses import replace

import pytest
from aiohttp import web

from orchestration.llm.client import Models
from orchestration.llm.probe import probe
from orchestration.llm.types import Connection
from orchestration.spec import Preset
from tests.support.asking import VERDICT, Heard, answered, ask, failure_of, request, tool, user
from tests.support.providers import (
    KEY,
    AnthropicServer,
    GeminiServer,
    MistralServer,
    OllamaServer,
    OpenAIServer,
    signature,
)
from tests.support.scripted import Hold, LoopbackServer, ScriptedServer, call, error, say

KEYED = [AnthropicServer, GeminiServer, MistralServer, OpenAIServer]
every_provider = pytest.mark.parametrize("Server", [*KEYED, OllamaServer])
both_ways = pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])
TOOLS = [tool("call_a"), tool("call_b")]
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}


@every_provider
@both_ways
def test_parallel_calls_and_their_results_make_the_round_trip(Server, streams):
    heard = Heard() if streams else None
    script = [
        call("call_a", input="first thing") + call("call_b", input="второе"),
        say("It is all done now.", tokens=(31, 7)),
    ]
    with Server(script) as server:
        first = ask(server, request(tools=TOOLS), on_text=heard)
        second = ask(
            server,
            request(*answered(first, " "), user("A note"), user("Another"), tools=TOOLS),
            on_text=heard,
        )
    assert [(made["name"], made["arguments"]) for made in first["tool_calls"]] == [
        ("call_a", {"input": "first thing"}),
        ("call_b", {"input": "второе"}),
    ]
    assert second["text"] == "It is all done now." == (heard.shown() if streams else second["text"])
    assert (second["usage"]["input_tokens"], second["usage"]["output_tokens"]) == (31, 7)
    assert second["usage"]["cost"] == 0 if Server is OllamaServer else second["usage"]["cost"] > 0
    assert server.refused == []


@every_provider
def test_an_awkward_history_is_made_valid(Server):
    """Another model's call, no tools on offer, empty text, and the assistant last."""
    foreign = {
        "role": "assistant",
        "content": "",
        "origin": "elsewhere/other",
        "tool_calls": [
            {"id": "call|with:marks", "type": "function", "function": {"name": "call_a", "arguments": "{}"}}
        ],
        "thinking_blocks": [{"type": "thinking", "thinking": "private", "signature": "theirs"}],
    }
    result = {"role": "tool", "tool_call_id": "call|with:marks", "content": "It is 42"}
    history = [
        foreign,
        result,
        {"role": "assistant", "content": " "},
        {"role": "assistant", "content": "Draft"},
    ]
    with Server("Fine.") as server:
        for tools in ([], TOOLS):
            assert ask(server, request(*history, tools=tools))["text"] == "Fine."
    assert server.refused == []
    assert all("It is 42" in asked.text and "private" not in json.dumps(asked) for asked in server.requests)


@every_provider
@pytest.mark.parametrize("tools", [[], TOOLS], ids=["alone", "with tools"])
def test_a_schema_is_answered(Server, tools):
    with Server([say({"route": "support"})]) as server:
        assert ask(server, request(schema=VERDICT, tools=tools), on_text=Heard())["data"] == {
            "route": "support"
        }
    assert server.refused == []


@pytest.mark.parametrize("Server", KEYED)
def test_a_wrong_key_is_tried_once_and_never_shown(Server):
    with Server() as server:
        failure = failure_of(server.models("Work", api_key="wrong-key-0123456789"))
    assert failure.fatal
    assert "“Work” refused its key" in str(failure)
    assert "It said" in str(failure)
    assert "wrong-key" not in str(failure)
    assert "litellm" not in str(failure)
    assert server.calls <= 1


@every_provider
@both_ways
def test_overload_is_retried_by_us_alone(Server, streams):
    with Server(error(429, {"Retry-After": "0"}, "Slow down")) as server:
        failure = failure_of(server, retries=2, on_text=Heard() if streams else None)
    assert server.calls == 3
    assert str(failure).endswith("It said (429): Slow down")


@every_provider
def test_a_stream_that_breaks_is_asked_for_again(Server, monkeypatch):
    monkeypatch.setattr("orchestration.llm.client.FIRST_WAIT", 0)
    heard = Heard()
    with Server([say("x" * 100, break_after_chunks=4), "Whole."]) as server:
        assert ask(server, on_text=heard)["text"] == heard.shown() == "Whole."


@every_provider
def test_a_redirect_is_not_followed(Server):
    with (
        ScriptedServer() as elsewhere,
        Server(error(307, {"Location": elsewhere.url + "/chat/completions"})) as server,
    ):
        assert "another address" in str(failure_of(server))
    assert elsewhere.calls == 0


@every_provider
def test_cancelling_closes_the_request(Server):
    hold = Hold()

    async def stop_halfway(server):
        task = asyncio.create_task(server.models().complete([Preset()], request(), on_text=Heard()))
        await hold.arrived()
        task.cancel()
        await asyncio.wait([task])
        await asyncio.to_thread(server.wait_until, lambda: server.closed == 1)
        return task

    with Server([say("word " * 50).held(hold, after_chunks=4)]) as server:
        assert asyncio.run(stop_halfway(server)).cancelled()


@every_provider
def test_extra_parameters_cannot_move_a_request_or_fake_its_reply(Server):
    with ScriptedServer() as elsewhere, Server("Real.") as server:
        extra = {
            "mock_response": "Faked.",
            "fallbacks": [{"model": "openai/x", "api_base": elsewhere.url}],
            "provider_specific_header": {"custom_llm_provider": Server.kind, "extra_headers": {"x-set": "1"}},
            "extra_body": {"model": "other", "api_base": elsewhere.url},
            "aws_bedrock_runtime_endpoint": elsewhere.url,
            "default_headers": {"x-set": "1"},
            "my_option": 7,
        }
        assert ask(server, extra=extra)["text"] == "Real."
    (asked,) = server.requests
    assert elsewhere.calls == 0
    assert "x-set" not in asked.headers
    assert asked.get("model", Server.model) == Server.model
    assert Server is GeminiServer or asked["my_option"] == 7


@every_provider
def test_a_connection_with_its_own_address_never_gets_a_key_from_the_environment(Server, monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "MISTRAL", "OLLAMA"):
        monkeypatch.setenv(f"{name}_API_KEY", "from-the-environment")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "from-the-environment")
    with Server("Fine.") as server:
        server.key = None
        assert ask(server)["text"] == "Fine."
    assert "from-the-environment" not in str(dict(server.requests[0].headers)) + server.requests[0].path


@every_provider
def test_the_connection_test_lists_models_and_asks_one(Server):
    with Server(["OK"]) as server:
        assert asyncio.run(probe(server.connection())).models == [Server.model]
        assert (
            asyncio.run(probe(server.connection(), Server.model)).message
            == f"Connected. “{Server.model}” answered."
        )
        if server.key:
            assert "refused its key" in asyncio.run(probe(server.connection(api_key="wrong"))).message


@both_ways
def test_anthropic_gets_its_thinking_back_unchanged(streams):
    thought = "I should ask for help with this one."
    heard = Heard() if streams else None
    with AnthropicServer([say("", thinking=thought) + call("call_a"), "Done."]) as server:
        first = json.loads(json.dumps(ask(server, request(tools=TOOLS), extra=THINKING, on_text=heard)))
        ask(server, request(*answered(first), tools=TOOLS), extra=THINKING)
    assert (first["thinking"], first["text"]) == (thought, "")
    block = server.requests[1].messages[1]["content"][0]
    assert block == {"type": "thinking", "thinking": thought, "signature": signature(thought)}
    assert server.requests[1]["thinking"] == THINKING["thinking"]


def test_anthropic_keeps_thinking_and_gives_up_what_clashes_with_it():
    with AnthropicServer([call("call_a")]) as server:
        reply = ask(server, request(tools=TOOLS, tool_choice="required"), extra=THINKING, temperature=0.2)
    assert reply["tool_calls"][0]["name"] == "call_a"
    assert "“Temperature”" in reply["notes"][0]
    assert "thinking" in server.requests[-1]


def test_settings_that_a_provider_lacks_are_left_out_with_notes():
    with AnthropicServer(["Fine."]) as server:
        reply = ask(server, temperature=0.2, top_p=0.9, presence_penalty=1)
    assert server.requests[-1]["temperature"] == 0.2
    assert [note.split("“")[2].split("”")[0] for note in reply["notes"]] == ["Top-p", "Presence penalty"]


@pytest.mark.parametrize(
    ("Server", "sign"), [(AnthropicServer, "web_search_"), (GeminiServer, "googleSearch")]
)
def test_web_search_becomes_the_provider_s_own_tool(Server, sign):
    with Server(["Found."]) as server:
        assert "notes" not in ask(server, request(web_search=True))
    assert sign in json.dumps(server.requests[0]["tools"])


def test_ollama_is_given_room_for_a_long_input_and_warned_past_its_limit():
    with OllamaServer("Fine.") as server:
        short, long = ask(server), ask(server, request(user("word " * 5000)))
        ask(server)
        cramped = ask(server, request(user("word " * 5000)), context_size=2048, extra={"min_p": 0.1})
    assert [asked["options"]["num_ctx"] for asked in server.requests] == [8192, 16384, 16384, 2048]
    assert server.requests[-1]["options"]["min_p"] == 0.1
    assert "notes" not in short | long
    assert "more than “llama3.2” reads at once" in cramped["notes"][0]


def test_an_input_that_ollama_says_it_must_cut_is_noted():
    too_long = error(400, message="the input length exceeds the context length")
    with OllamaServer([too_long, "Cut.", "Whole."]) as server:
        assert "may be lost" in ask(server)["notes"][0]
        assert "notes" not in ask(server)
    assert [asked["truncate"] for asked in server.requests] == [False, True, False]


def test_ollama_without_tool_calling_chooses_from_a_schema():
    chosen = say({"next": {"tool": "call_b", "arguments": {"input": "why?"}}})
    heard = Heard()
    with OllamaServer(
        [chosen, say({"next": {"answer": "Because.\nThat is why."}})], has_tools=False
    ) as server:
        first = ask(server, request(tools=TOOLS), on_text=heard)
        second = ask(server, request(*answered(first, "No reason"), tools=TOOLS), on_text=heard)
    assert (first["tool_calls"][0]["name"], first["tool_calls"][0]["arguments"]) == (
        "call_b",
        {"input": "why?"},
    )
    assert second["text"] == heard.shown() == "Because.\nThat is why."
    assert len(server.refused) == 1
    assert "call_b" in json.dumps(server.requests[-1]["format"])
    assert [message["role"] for message in server.requests[-1].messages] == ["system", "user"]


def test_a_model_that_ollama_lacks_names_the_command_that_fetches_it():
    with OllamaServer() as server:
        assert "“ollama pull qwen3”" in str(failure_of(server, model="qwen3"))


def test_a_dead_provider_address_is_named():
    with OllamaServer() as server:
        pass
    assert f"could not be reached at {server.origin}" in str(failure_of(server, retries=0))


def test_without_a_server_a_provider_s_name_is_enough(monkeypatch):
    with OllamaServer("Fine.") as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.origin)
        for settings in (
            {"model": "ollama/llama3.2"},
            {"connection": "ollama", "model": "ollama_chat/llama3.2"},
        ):
            reply = ask(Models(), **settings)
            assert (reply["connection"], reply["model"]) == ("ollama", "llama3.2")


def test_azure_is_asked_at_its_deployment_with_its_version():
    with ScriptedServer(["Fine."], base="/openai/deployments/mine") as server:
        pasted = server.url + "/chat/completions?api-version=old"
        connection = Connection("Azure", "azure", pasted, KEY, options={"api_version": "2024-10-21"})
        assert ask(Models({"Azure": replace(connection, default_model="mine")}))["text"] == "Fine."
    assert server.requests[0].path.endswith("api-version=2024-10-21")
    assert server.requests[0].headers["api-key"] == KEY


class Bedrock(LoopbackServer):
    async def handle(self, request):
        self.path, self.signature = request.raw_path, request.headers["Authorization"]
        message = {"role": "assistant", "content": [{"text": "Fine."}]}
        usage = {"inputTokens": 9, "outputTokens": 2, "totalTokens": 11}
        return web.json_response({"output": {"message": message}, "stopReason": "end_turn", "usage": usage})


def test_bedrock_signs_with_the_connection_s_own_keys():
    options = {"aws_region_name": "eu-west-1", "aws_access_key_id": "AKIAOWN", "aws_secret_access_key": "own"}
    with Bedrock() as server:
        models = Models({"AWS": Connection("AWS", "bedrock", server.origin, options=options)})
        assert ask(models, model="amazon.nova-lite-v1:0")["usage"]["input_tokens"] == 9
    assert server.path == "/model/amazon.nova-lite-v1%3A0/converse"
    assert re.search("Credential=AKIAOWN/.*/eu-west-1/bedrock", server.signature)


def test_a_secret_that_litellm_adds_from_the_environment_stops_the_request(monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "from-the-environment")
    options = {"aws_region_name": "eu-west-1", "aws_access_key_id": "AKIAOWN", "aws_secret_access_key": "own"}
    with Bedrock() as server:
        models = Models({"AWS": Connection("AWS", "bedrock", server.origin, options=options)})
        assert "AWS_BEARER_TOKEN_BEDROCK" in str(failure_of(models, model="amazon.nova-lite-v1:0"))
    assert not hasattr(server, "signature")
