"""Turns a plain typed function into a tool."""

import asyncio
import inspect
from collections.abc import Callable, Iterable
from typing import Any, get_type_hints

from pydantic import Field, create_model

from orchestration.engine.extensions import FunctionTool, ToolResult
from orchestration.errors import Failure
from orchestration.spec.tool_names import tool_name

# Parameters that the run fills in, and the model never sees.
SUPPLIED = ("variables", "deps")


def function_tool(
    function: Callable[..., Any], *, agents: Iterable[str] | None, name: str | None, description: str | None
) -> FunctionTool:
    parameters = inspect.signature(function).parameters
    types = get_type_hints(function, include_extras=True)
    # Aliases, because a parameter may be called anything, and a pydantic field may not.
    fields: dict[str, Any] = {
        f"field_{key}": (
            types.get(key, str),
            Field(... if parameter.default is parameter.empty else parameter.default, alias=key, title=key),
        )
        for key, parameter in parameters.items()
        if key not in SUPPLIED and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    model = create_model("Arguments", **fields)

    async def call(arguments: dict[str, Any], variables: dict[str, Any], deps: Any) -> ToolResult:
        supplied = {
            key: value for key, value in zip(SUPPLIED, (variables, deps), strict=True) if key in parameters
        }
        try:
            given = {key.removeprefix("field_"): value for key, value in model.model_validate(arguments)}
            if inspect.iscoroutinefunction(function):
                result = await function(**given, **supplied)
            else:
                result = await asyncio.to_thread(function, **given, **supplied)
        except Exception as error:
            raise Failure(f"{type(error).__name__}: {error}") from error
        return result if isinstance(result, ToolResult) else ToolResult(result)

    schema = {key: value for key, value in model.model_json_schema().items() if key != "title"}
    chosen = None if agents is None else frozenset([agents] if isinstance(agents, str) else agents)
    return FunctionTool(
        tool_name("", name or function.__name__),
        description or inspect.getdoc(function) or "",
        schema,
        chosen,
        call,
    )
