"""An MCP server: its tools offered to an agent, or one of them run as a step."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from orchestration.engine.context import Context, Outcome
from orchestration.engine.journal import digest
from orchestration.engine.values import as_text, plain, read_json
from orchestration.errors import Failure
from orchestration.spec import Mcp
from orchestration.spec.fields import object_schema
from orchestration.tools import filling
from orchestration.tools.mcp import Server, Tool, picked

from . import Offer
from .program import rehearsed


@dataclass
class _Shared:
    """One connection for all of a run's uses of a server, so that it can keep state between calls."""

    server: Server
    harmless: set[str] = field(default_factory=set)


def _shared(context: Context, node: Mcp) -> _Shared:
    run = context.run
    # A tool's arguments must not stand in for the values that the server's own settings use.
    settings = context if context.arguments is None else replace(context, arguments=None)
    server = Server(context.scope, context.node_id, node, run.host, settings.render)
    # Sub-workflows can each bring a different script of the same name.
    command = server.invocation.command
    key = (_Shared, digest(server.to_data()), *(command.find(word, None) for word in command.fixed_words))
    if key not in run.cache:
        run.cache[key] = _Shared(server)
        run.closing.push_async_callback(server.aclose)
    shared: _Shared = run.cache[key]
    return shared


async def _tools(context: Context, shared: _Shared, names: list[str]) -> list[Tool]:
    async def work() -> list[Tool]:
        return picked(await shared.server.tools(), names)

    request = {"server": shared.server.to_data(), "list": names}
    tools: list[Tool] = await context.effect("mcp", request, work, harmless=True)
    shared.harmless.update(tool["name"] for tool in tools if tool["harmless"])
    return tools


async def offer(context: Context, node: Mcp) -> list[Offer]:
    if context.run.rehearsal:
        return [Offer(object_schema([]), name=name) for name in dict.fromkeys(node.tools or [""])]
    tools = await _tools(context, _shared(context, node), node.tools)
    return [Offer(tool["parameters"], tool["description"], tool["name"]) for tool in tools]


async def perform(context: Context, node: Mcp) -> Outcome:
    name = node.tool if context.arguments is None else context.tool
    if context.run.rehearsal:
        return rehearsed(context, f"run {name or 'a tool'}")
    if not name:
        raise Failure("Choose which of the server's tools this step runs.")
    shared = _shared(context, node)
    if context.arguments is None:
        [tool] = await _tools(context.at("#tools"), shared, [name])
        schemas = tool["parameters"].get("properties", {})
        filled = {key: _filled(context, value) for key, value in node.arguments.items()}
        arguments = {
            key: _as_wanted(value, schemas.get(key)) for key, value in filled.items() if value is not None
        }
    else:
        arguments = dict(context.arguments)

    async def work() -> Any:
        return plain(await shared.server.call(name, arguments, node.timeout))

    request = {"server": shared.server.to_data(), "tool": name, "arguments": arguments}
    return Outcome(
        await context.effect("mcp", request, work, harmless=name in shared.harmless), context.state
    )


def _filled(context: Context, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _filled(context, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(context, item) for item in value]
    return filling.typed(value, context.render) if isinstance(value, str) else value


def _as_wanted(value: Any, schema: Any) -> Any:
    """A form holds only text, so a value takes the type that the tool asks for."""
    wanted = _types_in(schema) - {"null"}
    if wanted == {"string"}:
        return as_text(value)
    if wanted and "string" not in wanted and isinstance(value, str):
        with suppress(ValueError):
            return read_json(value)
    return value


def _types_in(schema: Any) -> set[str]:
    """An optional value has a list of types, or of schemas."""
    match schema:
        case {"type": str(name)}:
            return {name}
        case {"type": list(names)}:
            return set(map(str, names))
        case {"anyOf": list(options)}:
            return set().union(*map(_types_in, options))
    return set()
