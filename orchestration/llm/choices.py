"""Tools for a model that has no tool calling: the same choices as a JSON schema, read back as calls."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic_core import from_json

from .messages import as_json
from .reading import NOTHING, find_json
from .types import OnText, Request

ANSWER = "answer"
_LONGEST_LIVE = 50_000
MOST_IN_A_ROW = 5


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def overused(request: Request) -> str | None:
    """A tool that the model has picked so many times running that it is unlikely to stop by itself."""
    used = [
        call["function"]["name"] for message in request.messages for call in message.get("tool_calls") or ()
    ]
    has_another_choice = len(request.tools) > 1 or request.tool_choice != "required"
    stuck = len(used) >= MOST_IN_A_ROW and len(set(used[-MOST_IN_A_ROW:])) == 1
    return str(used[-1]) if stuck and has_another_choice else None


def schema(request: Request) -> dict[str, Any]:
    definitions: dict[str, Any] = {}

    def nested(part: dict[str, Any]) -> dict[str, Any]:
        # References are looked up from the root, so what they refer to moves there.
        definitions.update(part.get("$defs", {}))
        return {key: value for key, value in part.items() if key != "$defs"}

    options = [
        _object(
            tool={"type": "string", "enum": [function["name"]]},
            arguments=nested(function.get("parameters") or _object()),
        )
        for function in (tool["function"] for tool in request.tools)
    ]
    if request.tool_choice != "required":
        options.append(_object(answer=nested(request.schema or {"type": "string"})))
    # The choice is wrapped, because several providers want a plain object at the root.
    return _object(next={"anyOf": options}) | ({"$defs": definitions} if definitions else {})


def guidance(request: Request) -> str:
    lines = ["You have these tools:"]
    for function in (tool["function"] for tool in request.tools):
        parameters = function.get("parameters") or {}
        takes = f" Its arguments: {as_json(parameters)}" if parameters.get("properties") else ""
        lines.append(f"- {function['name']}: {function.get('description', '')}{takes}")
    lines.append('\nReply with JSON alone. To use a tool: {"next": {"tool": its name, "arguments": {...}}}')
    if request.tool_choice == "required":
        lines.append("You must use one of the tools now.")
    elif request.schema:
        lines.append(f'To answer: {{"next": {{"answer": a value that fits {as_json(request.schema)}}}}}')
    else:
        lines.append('To answer: {"next": {"answer": your whole answer, as text}}')
    return "\n".join(lines)


def read(text: str, *, cut_off: bool) -> dict[str, Any]:
    """The choice made: {tool, arguments}, {answer}, or nothing if the model did not make one."""
    found = _so_far(text) if cut_off else NOTHING
    choice = _unwrapped(find_json(text) if found is NOTHING else found)
    return choice if ANSWER in choice or isinstance(choice.get("tool"), str) else {}


def _unwrapped(found: Any) -> dict[str, Any]:
    choice = found.get("next", found) if isinstance(found, dict) else None
    return choice if isinstance(choice, dict) else {}


def _so_far(text: str) -> Any:
    try:
        return from_json(text, allow_partial="trailing-strings")
    except ValueError:
        return NOTHING


def answer_only(on_text: OnText) -> Callable[[Literal["text", "thinking", "restart"], str], None]:
    """Streams the answer that is being written inside a choice, and none of the JSON around it."""
    written, shown = "", 0

    def listen(kind: Literal["text", "thinking", "restart"], text: str) -> None:
        nonlocal written, shown
        if kind != "text":
            on_text(kind, text)
        elif len(written) < _LONGEST_LIVE:
            written += text
            answer = _unwrapped(_so_far(written)).get(ANSWER)
            if isinstance(answer, str) and len(answer) > shown:
                on_text("text", answer[shown:])
                shown = len(answer)

    return listen
