"""MCP servers, through the official SDK. A server stays connected until it is closed."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from orchestration.errors import Failure
from orchestration.spec.language import is_template
from orchestration.spec.nodes import Mcp
from orchestration.spec.workflow import WorkflowSpec

from . import filling, programs, web
from .commands import Surroundings, server_command
from .filling import Render
from .host import Host
from .programs import Invocation
from .secrets import templates_of

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

    from .mcp_transports import Link

T = TypeVar("T")
LIST_SECONDS = 60.0
CALL_SECONDS = 300.0
CLOSE_SECONDS = 0.4
MAX_TOOLS = 1_000
MAX_RESULT_CHARACTERS = 10_000_000


class Tool(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]
    # The server says that calling it twice does no more than calling it once.
    harmless: bool


class Server:
    def __init__(self, workflow: Surroundings, node_id: str, node: Mcp, host: Host, render: Render) -> None:
        if not node.url and not node.command:
            raise Failure("The MCP server has no address or command.")
        self.node, self.host = node, host
        self.url = filling.fill(node.url, render)
        self.headers = {name: filling.fill(value, render) for name, value in node.headers.items()}
        self.invocation = Invocation.of(server_command(workflow, node_id, node.command, node.env), render)
        self._holder: asyncio.Task[None] | None = None
        self._tools: list[Tool] | None = None
        self._closing = asyncio.Event()

    def to_data(self) -> dict[str, Any]:
        """Which server this is, for the journal."""
        if self.node.url:
            return {"url": filling.as_url(self.url), "headers": web.header_lines(self.headers, list)}
        return {key: value for key, value in self.invocation.to_data().items() if key != "stdin"}

    async def tools(self) -> list[Tool]:
        if self._tools is None:
            self._tools = await self._use(_all_tools, LIST_SECONDS)
        return self._tools

    async def call(self, name: str, arguments: dict[str, Any], seconds: float | None = None) -> Any:
        async def call(client: "Client") -> Any:
            return _output(await client.call_tool(name, arguments))

        return await self._use(call, seconds or CALL_SECONDS)

    async def aclose(self) -> None:
        if self._holder is None:
            return
        self._closing.set()
        try:
            await asyncio.wait([self._holder], timeout=CLOSE_SECONDS)
        finally:
            self._holder.cancel()
        await asyncio.wait([self._holder])

    async def _use(self, work: Callable[["Client"], Awaitable[T]], seconds: float) -> T:
        if self._holder is None or self._holder.done():
            self._connected: asyncio.Future[tuple[Client, Link] | Exception] = asyncio.Future()
            self._holder = asyncio.create_task(self._hold())
        holder, connected = self._holder, await asyncio.shield(self._connected)
        if isinstance(connected, Failure):
            raise Failure(self.host.scrub(str(connected)), fatal=connected.fatal)
        if isinstance(connected, Exception):
            raise connected
        client, link = connected
        try:
            async with asyncio.timeout(seconds):
                result: T = self.host.scrub(await work(client))
                return result
        except TimeoutError:
            raise Failure(f"The MCP server did not answer within {seconds:g} seconds.") from None
        except Exception as error:
            message = str(error) if isinstance(error, Failure) else await link.explain(error)
            if link.broken:
                holder.cancel()
                await asyncio.wait([holder])
            raise Failure(self.host.scrub(message)) from None

    async def _hold(self) -> None:
        """The SDK must be entered and left by one task, so this one keeps the connection for all callers."""
        connected = self._connected
        try:
            async with AsyncExitStack() as stack:
                link = await self._link(stack)
                connected.set_result((await link.connect(stack), link))
                await self._closing.wait()
        except Exception as error:
            # Once connected, a fault reaches whoever is calling.
            if not connected.done():
                connected.set_result(error)
        finally:
            connected.cancel()

    async def _link(self, stack: AsyncExitStack) -> "Link":
        # Importing the SDK takes long enough to stall other runs.
        await asyncio.to_thread(import_module, f"{__package__}.mcp_transports")
        from .mcp_transports import ProcessLink, WebLink

        if not self.node.url:
            launch = await stack.enter_async_context(programs.prepared(self.invocation, self.host))
            return ProcessLink(launch)
        web.check_secrets(templates_of(self.node), self.url, self.host)
        url = filling.as_url(filling.revealed(self.url, self.host.secrets))
        headers = web.header_lines(self.headers, lambda pieces: filling.revealed(pieces, self.host.secrets))
        return WebLink(url, headers, self.host.allowed_hosts)


async def _all_tools(client: "Client") -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        tools += [
            Tool(
                name=tool.name,
                description=tool.description or tool.title or "",
                parameters=tool.input_schema,
                harmless=bool(
                    (hints := tool.annotations) and (hints.read_only_hint or hints.idempotent_hint)
                ),
            )
            for tool in page.tools
        ]
        if len(tools) > MAX_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise Failure(f"The MCP server lists more than {MAX_TOOLS:,} tools.")


def _output(result: "CallToolResult") -> Any:
    parts = []
    for block in result.content:
        part: Any = getattr(block, "resource", block)
        what = getattr(part, "uri", None) or getattr(part, "mime_type", "")
        parts.append(part.text if hasattr(part, "text") else f"[{block.type}: {what}]")
    text = "\n".join(parts)
    if max(len(text), len(str(result.structured_content))) > MAX_RESULT_CHARACTERS:
        raise Failure(f"The tool's result is longer than {MAX_RESULT_CHARACTERS:,} characters.")
    if result.is_error:
        raise Failure(text or "The tool failed without saying why.")
    data = result.structured_content
    if data is None:
        return text
    # Servers wrap a result that is not an object.
    return data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data


def picked(tools: list[Tool], names: list[str]) -> list[Tool]:
    """The named tools, or all of them if none is named."""
    by_name = {tool["name"]: tool for tool in tools}
    if missing := [name for name in names if name not in by_name]:
        raise Failure(
            f"The MCP server has no tool called “{missing[0]}”. It has: {', '.join(by_name) or 'none'}."
        )
    return [by_name[name] for name in dict.fromkeys(names)] or tools


async def list_tools(node: Mcp, host: Host, workflow: WorkflowSpec | None = None) -> list[Tool]:
    """Every tool that the server has, to pick from. `workflow` supplies a script among its files."""

    def outside_a_run(template: str) -> str:
        if is_template(template):
            raise Failure(
                "This server's settings use a run's values, so type the names of its tools instead."
            )
        return template

    async with aclosing(Server(workflow or WorkflowSpec(), "", node, host, outside_a_run)) as server:
        return await server.tools()
