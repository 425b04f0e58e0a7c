import asyncio
from contextlib import aclosing

import pytest
from aiohttp import web

from orchestration.errors import Failure
from orchestration.spec import Mcp, WorkflowSpec
from orchestration.tools import mcp
from orchestration.tools.host import Host, Secret, allow
from tests.tools.helpers import NOTES, Site, failure_of, renderer, served, wait_for
from tests.tools.servers.notes_mcp import build

HOST = Host(
    allows_program=allow, allowed_hosts=["127.0.0.1", "localhost"], secrets={"KEY": Secret("hunter2")}
)


@pytest.fixture(params=["stdio", "streamable", "sse"])
def node(request):
    if request.param == "stdio":
        yield Mcp(command=NOTES)
    elif request.param == "streamable":
        with served(build().streamable_http_app()) as origin:
            yield Mcp(url=f"{origin.replace('127.0.0.1', 'localhost')}/mcp")
    else:
        with served(build().sse_app()) as origin:
            yield Mcp(url=f"{origin}/sse")


def connected(node, host=HOST):
    return aclosing(mcp.Server(WorkflowSpec(), "notes", node, host, renderer()))


def test_a_server_lists_and_runs_its_tools_and_keeps_its_state(node):
    async def scenario():
        async with connected(node) as server:
            add, remember = mcp.picked(await server.tools(), ["add", "remember"])
            assert (add["description"], add["parameters"]["required"]) == ("Add two numbers.", ["a", "b"])
            assert (add["harmless"], remember["harmless"]) == (True, False)
            assert await asyncio.gather(*(server.call("add", {"a": n, "b": 1}) for n in range(5))) == [
                1,
                2,
                3,
                4,
                5,
            ]
            await server.call("remember", {"note": "é\none"})
            with pytest.raises(Failure, match="The notebook is locked"):
                await server.call("refuse", {})
            with pytest.raises(Failure, match="absent"):
                await server.call("absent", {})
            assert await server.call("remember", {"note": "two"}) == ["é\none", "two"]
            assert await server.call("picture", {}) == "[image: image/png]"
            with pytest.raises(Failure, match=r"MCP server|more than 5 MB"):
                await server.call("repeat", {"times": 11_000_000})
            assert await server.call("add", {"a": 1, "b": 1}) == 2

    wait_for(scenario())


def test_a_local_server_gets_only_its_own_environment_and_restarts_after_a_crash(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the server's")

    async def scenario():
        async with connected(Mcp(command=NOTES, env={"TOKEN": "{{ secrets.KEY }}"})) as server:
            assert await server.call("variable", {"name": "OPENAI_API_KEY"}) == "unset"
            with pytest.raises(Failure, match="ended with status 3"):
                await server.call("crash", {})
            return await server.call("variable", {"name": "TOKEN"})

    assert wait_for(scenario()) == "[secret KEY]"


@pytest.mark.parametrize(
    ("node", "host", "message"),
    [
        (Mcp(), HOST, "no address or command"),
        (Mcp(command=NOTES), Host(), "is not allowed to run"),
        (Mcp(command=["callsheet-absent"]), HOST, "is not installed"),
        (Mcp(command=["sh", "-c", "echo no token >&2; exit 2"]), HOST, "ended with status 2: no token"),
        (Mcp(url="https://{{ where }}/mcp"), HOST, "type the names of its tools"),
    ],
)
def test_a_server_that_cannot_start_says_why(node, host, message):
    assert message in failure_of(mcp.list_tools(node, host))


def test_a_private_server_needs_its_host_allowed():
    with Site() as site:
        assert "is a private address" in failure_of(mcp.list_tools(Mcp(url=site.origin), Host()))
    assert site.seen == []


@pytest.mark.parametrize(
    ("status", "message"), [(401, "refused access"), (404, "often ends in /mcp"), (200, "does not speak MCP")]
)
def test_an_address_that_is_no_server_says_why(status, message):
    with Site(
        mcp=lambda request: web.Response(status=status, text="<p>Hello</p>", content_type="text/html")
    ) as site:
        host = Host(allowed_hosts=[site.host], secrets={"KEY": Secret("hunter2", site.host)})
        node = Mcp(url=f"{site.origin}/mcp", headers={"Authorization": "Bearer {{ secrets.KEY }}"})
        assert message in failure_of(mcp.list_tools(node, host))
    assert site.seen[0]["headers"]["Authorization"] == "Bearer hunter2"


def test_picking_a_tool_that_is_not_there_lists_those_that_are():
    with pytest.raises(Failure, match=r"no tool called “sum”\. It has: add"):
        mcp.picked([{"name": "add"}], ["sum"])


def test_a_result_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(mcp, "MAX_RESULT_CHARACTERS", 1000)

    async def scenario(origin):
        async with connected(Mcp(url=f"{origin}/sse")) as server:
            assert await server.call("repeat", {"times": 900}) == "x" * 900
            with pytest.raises(Failure, match="longer than 1,000 characters"):
                await server.call("repeat", {"times": 1001})

    with served(build().sse_app()) as origin:
        asyncio.run(scenario(origin))
