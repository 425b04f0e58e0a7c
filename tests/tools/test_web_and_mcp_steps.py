import asyncio
import json
import shlex

import pytest
from aiohttp import web

from orchestration.llm.types import Connection
from orchestration.tools.host import Host, Secret, allow
from tests.support.scripted import ScriptedServer, call, say
from tests.tools.helpers import NOTES, Site, Trial, have_ended, served, wait_for
from tests.tools.servers.notes_mcp import build

RESULT = {"title": "Tea", "url": "https://example.com", "content": "A drink"}


@pytest.fixture
def site():
    with Site(
        page=lambda request: web.Response(text="<p>Hello</p>", content_type="text/html"),
        search=lambda request: web.json_response({"results": [RESULT]}),
        gone=lambda request: web.Response(status=410),
    ) as site:
        yield site


@pytest.fixture
def host(site):
    return Host(
        allowed_hosts=[site.host],
        secrets={"KEY": Secret("hunter2", site.host)},
        connections={"find": Connection("find", "searxng", site.origin)},
    )


@pytest.fixture
def notes():
    with served(build().streamable_http_app()) as origin:
        yield {"kind": "mcp", "url": f"{origin}/mcp"}


LOCAL = Host(allowed_hosts=["127.0.0.1"])


def test_web_steps_pass_data_along(site, host):
    nodes = {
        "find": {"kind": "http", "action": "search", "then": "send"},
        "send": {
            "kind": "http",
            "url": site.origin,
            "method": "POST",
            "fields": {"title": "{{ find[0].title }}"},
            "headers": {"X-Key": "{{ secrets.KEY }}"},
        },
    }
    trial = Trial(nodes, host=host, text="tea")
    assert trial.output()["body"] == '{"title": "Tea"}'
    assert (site.seen[0]["query"]["q"], site.seen[1]["headers"]["X-Key"]) == ("tea", "hunter2")
    assert "hunter2" not in json.dumps(trial.events)


def test_an_agent_searches_reads_and_requests_and_hears_of_errors(site, host):
    nodes = {
        "helper": {"instructions": "Look it up.", "calls": ["find", "read", "order"]},
        "find": {"kind": "http", "action": "search"},
        "read": {"kind": "http", "action": "read_page"},
        "order": {
            "kind": "http",
            "url": site.origin + "/orders/{{ number }}",
            "parameters": [{"name": "number"}],
        },
    }
    with Site() as private:
        calls = call("call_find", query="tea") + call("call_order", number="a/1")
        for url in (f"{site.origin}/page", f"{site.origin}/gone", private.origin):
            calls += call("call_read", url=url)
        with ScriptedServer([calls, say("Done")]) as server:
            assert Trial(nodes, host=host, models=server.models(default_model="m")).output() == "Done"
    found, order, page, gone, refused = server.requests[-1].results
    assert "A drink" in found and "/orders/a%2F1" in order and page == "Hello"
    assert "410 Gone" in gone and "private address" in refused
    assert private.seen == []


@pytest.mark.parametrize(("method", "status", "requests"), [("GET", "finished", 2), ("POST", "waiting", 1)])
def test_after_a_crash_only_a_request_that_reads_is_repeated_unasked(site, host, method, status, requests):
    trial = Trial({"step": {"kind": "http", "url": site.origin, "method": method}}, host=host)
    assert trial.output() == trial.output(resumed_by="person")
    trial.crash_during("http")
    assert (trial.run()["status"], len(site.seen)) == (status, requests)


def test_stop_closes_a_request_in_flight():
    async def never(request):
        while request.transport and not request.transport.is_closing():
            await asyncio.sleep(0.01)
        return web.Response()

    async def scenario(site):
        trial = Trial({"step": {"kind": "http", "url": f"{site.origin}/never"}}, host=LOCAL)
        execution = trial.execution()
        running = asyncio.create_task(execution.run())
        while not site.seen:
            await asyncio.sleep(0.01)
        execution.stop()
        return await running

    with Site(never=never) as site:
        assert wait_for(scenario(site))["status"] == "stopped"


def test_a_rehearsal_sends_and_starts_nothing(site, tmp_path):
    nodes = {
        "helper": {"instructions": "Help.", "calls": ["remote", "local", "read"], "then": "send"},
        "remote": {"kind": "mcp", "url": site.origin, "tools": ["add"]},
        "local": {"kind": "mcp", "command": ["touch", str(tmp_path / "ran")]},
        "read": {"kind": "http", "action": "read_page"},
        "send": {
            "kind": "http",
            "url": site.origin,
            "headers": {"X-Key": "{{ secrets.ABSENT }}"},
            "then": "add",
        },
        "add": {"kind": "mcp", "url": site.origin, "tool": "add"},
    }
    assert "Rehearsal" in Trial(nodes, host=LOCAL, rehearsal=True).output()
    assert (site.seen, list(tmp_path.iterdir())) == ([], [])


def test_mcp_steps_share_one_server_and_values_take_the_tools_types():
    local = {"kind": "mcp", "command": NOTES}
    nodes = {
        "add": local | {"tool": "add", "arguments": {"a": "{{ input }}", "b": 2}, "then": "first"},
        "first": local | {"tool": "remember", "arguments": {"note": "{{ add }}"}, "then": "second"},
        "second": local | {"tool": "remember", "arguments": {"note": "after {{ first[0] }}"}},
    }
    assert Trial(nodes, text="40").output() == ["42", "after 42"]


def test_optional_values_take_the_tools_types_too():
    step = {
        "kind": "mcp",
        "command": NOTES,
        "tool": "label",
        "arguments": {"text": 7, "times": "{{ input }}"},
    }
    assert Trial({"step": step}, text="3").output() == "777"


def test_an_agent_is_offered_the_picked_tools_and_a_resume_needs_no_server():
    script = [call("call_notes_refuse"), call("call_notes_add", a=1, b=2), say("Three")]
    with ScriptedServer(script) as server:
        with served(build().streamable_http_app()) as origin:
            nodes = {
                "helper": {"instructions": "Add.", "calls": "notes", "then": "check"},
                "notes": {"kind": "mcp", "url": f"{origin}/mcp", "tools": ["add", "refuse"]},
                "check": {"kind": "person", "ask": "Right?"},
            }
            trial = Trial(nodes, host=LOCAL, models=server.models(default_model="m"))
            assert trial.run()["status"] == "waiting"
        assert trial.output(**trial.answer(approved=True)) == "Three"
    assert server.requests[0].tools == ["call_notes_add", "call_notes_refuse"]
    refused, added = server.requests[-1].results
    assert "The notebook is locked" in refused and added == "3"


@pytest.mark.parametrize(
    ("tool", "arguments", "status"),
    [("add", {"a": 1, "b": 1}, "finished"), ("remember", {"note": "a"}, "waiting")],
)
def test_after_a_crash_only_a_tool_marked_harmless_is_repeated_unasked(notes, tool, arguments, status):
    trial = Trial({"step": notes | {"tool": tool, "arguments": arguments}}, host=LOCAL)
    trial.output()
    trial.crash_during("mcp")
    assert trial.run()["status"] == status


def test_stop_ends_a_local_server(tmp_path):
    step = {"kind": "mcp", "command": NOTES, "tool": "hang", "arguments": {"pid_file": str(tmp_path / "pid")}}
    assert have_ended(Trial({"step": step}).stopped_at(tmp_path / "pid"))


def test_stop_ends_a_local_server_that_never_came_up(tmp_path):
    step = {"kind": "mcp", "command": ["sh", "-c", f"echo $$ > {tmp_path}/pid; sleep 100"], "tool": "any"}
    assert have_ended(Trial({"step": step}).stopped_at(tmp_path / "pid"))


def test_two_servers_whose_scripts_have_the_same_name_are_kept_apart():
    def inner(word):
        step = {"kind": "mcp", "command": "sh serve.sh", "tool": "variable", "arguments": {"name": "WHO"}}
        return {"nodes": {"ask": step}, "files": {"serve.sh": f"WHO={word} exec {shlex.join(NOTES)}"}}

    nodes = {
        "first": {"kind": "workflow", "workflow": inner("one"), "then": "second"},
        "second": {"kind": "workflow", "workflow": inner("two")},
    }
    assert Trial(nodes, host=Host(allows_program=allow)).output() == "two"
