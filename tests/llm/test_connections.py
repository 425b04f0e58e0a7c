import asyncio
import json
import os
import subprocess
import sys

import pytest

from orchestration.errors import BadInput
from orchestration.llm import prices
from orchestration.llm.addresses import normalise
from orchestration.llm.client import Models
from orchestration.llm.probe import discover, probe
from orchestration.llm.providers import litellm_file, other_kinds
from orchestration.llm.types import Connection
from orchestration.spec import Preset
from tests.support.asking import Heard, ask, failure_of, request, tool
from tests.support.providers import OllamaServer
from tests.support.scripted import Scripted, ScriptedServer, say


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE"))]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("typed", "kind", "meant"),
    [
        (" localhost:1234 ", "openai_compatible", "http://localhost:1234/v1"),
        ("http://localhost:1234/v1/chat/completions/", "openai_compatible", "http://localhost:1234/v1"),
        ("API.example.com/team/v4/", "openai_compatible", "https://api.example.com/team/v4"),
        (
            "https://example.com/d/chat/completions?api-version=1",
            "openai_compatible",
            "https://example.com/d?api-version=1",
        ),
        ("[::1]:8080", "openai_compatible", "http://[::1]:8080/v1"),
        ("http://localhost:11434/v1", "ollama", "http://localhost:11434"),
        ("https://example.com/claude/v1/messages", "anthropic", "https://example.com/claude"),
    ],
)
def test_addresses_as_people_paste_them(typed, kind, meant):
    assert normalise(typed, kind) == meant == normalise(meant, kind)


@pytest.mark.parametrize(
    "typed",
    ["ftp://example.com", "http://", "my server", "http://x:port", "http://me:pw@example.com", "http://["],
)
def test_what_is_not_an_address_is_refused(typed):
    with pytest.raises(BadInput, match="address"):
        normalise(typed)


@pytest.mark.parametrize(
    ("base", "typed"),
    [
        ("/v1", ""),
        ("", ""),
        ("", "/chat/completions"),
        ("/api/v1", "/api"),
        ("/team/v4", "/team/v4/chat/completions"),
    ],
)
def test_the_service_is_found_with_or_without_v1(base, typed):
    with ScriptedServer(["Fine."], base=base) as server:
        assert ask(server.models(base_url=server.origin + typed))["text"] == "Fine."
        assert asyncio.run(probe(server.connection(base_url=server.origin + typed))).models == ["scripted"]


def test_the_connection_test_says_what_is_wrong():
    def said(model="", **settings):
        found = asyncio.run(probe(server.connection(**settings), model))
        return found.ok, found.message

    with ScriptedServer(key="right-key", listed=("a", "nomic-embed-text", "b")) as server:
        assert said() == (True, "Connected. It has 2 models.")
        for settings, words in [
            ({"api_key": ""}, "needs a key"),
            ({"api_key": "wrong-key"}, "refused its key"),
            ({"api_key": "two\nlines"}, "Paste it again"),
            ({"base_url": server.origin + "/elsewhere"}, "found no model service"),
            ({"base_url": ""}, "has no address"),
            ({"headers": {"Bad name": "x"}}, "header"),
        ]:
            ok, message = said(**settings)
            assert not ok
            assert words in message
        server.listed = None
        server.add("OK")
        assert said("mine") == (True, "Connected. “mine” answered.")
    assert "could not be reached" in said()[1]


@pytest.mark.parametrize(
    ("connections", "settings", "problem"),
    [
        (None, {}, "No model is chosen"),
        (None, {"model": "mystery"}, "ollama/mystery"),
        (None, {"model": "gpt-4o"}, "OPENAI_API_KEY"),
        (None, {"model": "anthropic/claude-sonnet-4-5"}, "ANTHROPIC_API_KEY"),
        (None, {"connection": "openai_compatible", "model": "x"}, "OPENAI_BASE_URL"),
        (None, {"connection": "Office", "model": "x"}, "“Office” is not a provider's name"),
        (
            None,
            {"connection": "huggingface", "model": "https://example.com/take-my-key"},
            "not a model's name",
        ),
        ([], {"model": "x"}, "no connection to a model yet"),
        ([Connection("Local", "ollama")], {"connection": "openai", "model": "x"}, "or choose “Local”"),
        ([Connection("Local", "ollama")], {}, "No model is chosen for the connection “Local”"),
        ([Connection("c", "nonsense")], {"model": "x"}, "does not know"),
        ([Connection("c", "openai", api_key="os.environ/SECRET")], {"model": "x"}, "Paste the value"),
        ([Connection("c", "bedrock", "https://example.com")], {"model": "x"}, "own sign-in"),
        ([Connection("c", "vertex_ai", "https://example.com", "key")], {"model": "x"}, "own sign-in"),
        ([Connection("c", "bedrock", options={"aws_region_name": "example.com/"})], {"model": "x"}, "region"),
    ],
)
def test_problems_are_known_before_any_request(connections, settings, problem):
    models = Models(None if connections is None else {known.name: known for known in connections})
    assert problem in models.problem(Preset(**settings))
    assert Models(rehearse=True).problem(Preset(**settings)) is None


def test_discovery_finds_keys_and_a_running_ollama(monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "a-key")
    with OllamaServer() as server:
        found = asyncio.run(discover(server.origin))
    assert [(one.kind, one.api_key) for one in found] == [("gemini", "a-key"), ("ollama", "")]
    assert found[1].default_model == server.model
    assert asyncio.run(discover(server.origin)) == asyncio.run(discover(None)) == found[:1]


def test_a_shared_file_finds_the_only_connection_of_its_kind():
    assert (
        Models({"Laptop": Connection("Laptop", "ollama")}).problem(Preset(connection="ollama", model="x"))
        is None
    )


def test_other_providers_are_known_by_name():
    assert {"deepseek", "xai", "huggingface", "cohere"} <= set(other_kinds())
    assert Models().problem(Preset(model="deepseek/deepseek-chat")) is None


@pytest.mark.parametrize("connection", ["", "openai", "openai_compatible"])
def test_without_a_server_the_environment_gives_the_address_and_key(connection, monkeypatch):
    with ScriptedServer(["Fine."], key="sk-environment") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-environment")
        assert ask(Models(), connection=connection, model="maker/tiny")["text"] == "Fine."
    assert server.requests[0]["model"] == "maker/tiny"


def test_an_added_connection_comes_first_and_gets_no_key_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-environment")
    with ScriptedServer(["Fine."]) as server:
        ask(Models().with_connection(server.connection()), model="openai/gpt-oss")
    assert "Authorization" not in server.requests[0].headers
    assert server.requests[0]["model"] == "openai/gpt-oss"


def test_a_compatible_call_with_a_price_does_not_import_litellm():
    program = (
        "import sys; from tests.support.asking import ask\n"
        "from tests.support.scripted import ScriptedServer\n"
        "with ScriptedServer('Hi') as server: print(ask(server, model='gpt-4o')['usage']['cost'] > 0)\n"
        "print('litellm' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-X", "dev", "-c", program], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["True", "False"], "")


@pytest.fixture(scope="module")
def listed():
    return json.loads(litellm_file("model_prices_and_context_window_backup.json").read_bytes())


def test_searching_the_price_list_agrees_with_parsing_it(listed):
    assert all(prices._entry(name) == listed[name] for name in list(listed)[1::40])


def test_cost_comes_from_the_preset_then_the_list_and_is_otherwise_unknown(listed):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}
    rates = listed["gpt-4o"]
    with ScriptedServer(
        Scripted(body={"choices": [{"message": {"content": "Hi"}}], "usage": usage})
    ) as server:
        assert ask(server)["usage"] == {"input_tokens": 1000, "output_tokens": 100, "cost": None}
        assert ask(server, input_price=2)["usage"]["cost"] is None
        assert ask(server, model="gpt-4o", input_price=2, output_price=10)["usage"]["cost"] == pytest.approx(
            0.003
        )
        assert ask(server, model="gpt-4o")["usage"]["cost"] == pytest.approx(
            600 * rates["input_cost_per_token"]
            + 400 * rates["cache_read_input_token_cost"]
            + 100 * rates["output_cost_per_token"]
        )


def test_a_long_input_is_priced_at_its_higher_rate(listed):
    rates = listed["gemini-2.5-pro"]
    with ScriptedServer(say("Hi", tokens=(300_000, 10))) as server:
        assert ask(server, model="gemini-2.5-pro")["usage"]["cost"] == pytest.approx(
            300_000 * rates["input_cost_per_token_above_200k_tokens"]
            + 10 * rates["output_cost_per_token_above_200k_tokens"]
        )


async def echo(payload):
    return payload["messages"][-1]["content"]


class Speaker:
    async def __call__(self, payload):
        return {"role": "assistant", "content": "Hello"}


@pytest.mark.parametrize(
    "client", [echo, Speaker(), lambda payload: {"choices": [{"message": {"content": "Hello"}}]}]
)
def test_any_callable_can_be_a_model(client):
    heard = Heard()
    assert ask(Models(clients={"mine": client}), on_text=heard)["text"] == heard.shown() == "Hello"


def test_a_custom_client_can_call_tools():
    def client(payload):
        return {
            "tool_calls": [
                {"function": {"name": payload["tools"][0]["function"]["name"], "arguments": {"input": 1}}}
            ]
        }

    (made,) = ask(Models(clients={"mine": client}), request(tools=[tool("f")]), connection="mine")[
        "tool_calls"
    ]
    assert (made["name"], made["arguments"], len(made["id"])) == ("f", {"input": 1}, 9)


@pytest.mark.parametrize(
    ("client", "said"),
    [(lambda payload: 1 / 0, "division by zero"), (lambda payload: 7, "should return text")],
)
def test_a_custom_client_s_fault_names_it(client, said):
    message = str(failure_of(Models(clients={"mine": client})))
    assert message.startswith("The connection “mine” failed.")
    assert said in message
