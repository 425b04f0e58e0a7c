"""Turns a plain typed function into a tool."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import Field, create_model

from orchestration.calling import invoke
from orchestration.engine.extensions import FunctionTool, ToolResult
from orchestration.errors import Failure
from orchestration.spec.tool_names import tool_name

# Parameters that the run fills in, and the model never sees.
SUPPLIED = ("variables", "deps")


def _as_written(function: Any) -> Any:
    """The function behind a decorator, a partial or a callable object."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _as_written(function.func)
    return function if inspect.isroutine(function) or inspect.isclass(function) else function.__call__


def function_tool(
    function: Callable[..., Any], *, agents: Iterable[str] | None, name: str | None, description: str | None
) -> FunctionTool:
    parameters = inspect.signature(function).parameters
    written = _as_written(function)
    # The types of the supplied parameters are never needed, and may be known to a type checker only.
    annotations = {
        key: parameter.annotation
        for key, parameter in parameters.items()
        if key not in SUPPLIED and parameter.annotation is not parameter.empty
    }
    types = get_type_hints(
        SimpleNamespace(__annotations__=annotations), getattr(written, "__globals__", {}), include_extras=True
    )
    by_place = [key for key, parameter in parameters.items() if parameter.kind is parameter.POSITIONAL_ONLY]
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
            given |= supplied
            result = await invoke(function, *[given.pop(key) for key in by_place], **given)
        except Exception as error:
            raise Failure(f"{type(error).__name__}: {error}") from error
        return result if isinstance(result, ToolResult) else ToolResult(result)

    schema = {key: value for key, value in model.model_json_schema().items() if key != "title"}
    chosen = None if agents is None else frozenset([agents] if isinstance(agents, str) else agents)
    described = written if isinstance(function, partial) else function
    own_name = getattr(described, "__name__", type(described).__name__)
    return FunctionTool(
        tool_name("", name or own_name),
        description or inspect.getdoc(described) or "",
        schema,
        chosen,
        call,
    )
