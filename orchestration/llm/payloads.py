"""Writes the request that one model can take, given what it is known to lack."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from ..spec.presets import RESERVED_PARAMETERS, Preset
from . import choices
from .messages import as_json, repair
from .providers import OLLAMA, plain_kind
from .quirks import Quirks
from .types import Payload, Request, Route

_SETTINGS = ("temperature", "max_tokens", "top_p", "frequency_penalty", "presence_penalty")
_SMALLEST_CONTEXT, _LARGEST_CONTEXT = 8192, 32768
_ROOM_TO_REPLY = 1024


@dataclass(frozen=True)
class Prepared:
    payload: Payload
    # Whether the tools went as a JSON schema of choices.
    as_choices: bool
    # Whether they went as tools, and may be used.
    offers_tools: bool
    notes: list[str]


def prepare(
    route: Route, preset: Preset, request: Request, quirks: Quirks, lacks: Collection[str], *, stream: bool
) -> Prepared:
    notes: list[str] = []
    if "tools" in lacks and (overused := choices.overused(request)):
        request = replace(
            request, tools=[tool for tool in request.tools if tool["function"]["name"] != overused]
        )
        notes.append(f"“{route.model}” kept using the same tool, so it had to do something else this turn.")
    forbidden = request.tool_choice == "none"
    required = request.tool_choice == "required"
    as_choices = (
        bool(request.tools) and not forbidden and ("tools" in lacks or (required and "required" in lacks))
    )
    native = bool(request.tools) and not (
        as_choices or "tools" in lacks or (forbidden and "tool_choice" in lacks)
    )

    schema, guidance = request.schema, ""
    if as_choices:
        schema, guidance = choices.schema(request), choices.guidance(request)
    elif schema:
        # Said in words too: a local server enforces a schema without showing it to the model.
        guidance = f"Give your final answer as JSON alone, fitting this schema:\n{as_json(schema)}"
    messages = repair(request.messages, origin=route.origin, tools=native, lacks=lacks, guidance=guidance)

    settings = _settings(preset)
    if request.web_search:
        settings.setdefault("web_search_options", {"search_context_size": "medium"})
    notes += [_left_out(route, name) for name in settings if name in lacks]
    payload: Payload = {"model": route.model, "messages": messages} | settings
    if native:
        payload["tools"] = list(request.tools)
        if request.tool_choice != "auto":
            payload["tool_choice"] = request.tool_choice
        if not request.parallel_calls:
            payload["parallel_tool_calls"] = False
    # Beside tools, a response format is refused by some providers and silences the tools at others.
    if schema and schema.get("type") == "object" and (forbidden or not native):
        payload["response_format"] = (
            {"type": "json_object"}
            if "json_schema" in lacks
            else {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        )
    if stream and "stream" not in lacks:
        payload |= {"stream": True, "stream_options": {"include_usage": True}}
    if "max_tokens_name" in lacks and "max_tokens" in payload:
        payload["max_completion_tokens"] = payload.pop("max_tokens")
    notes += _fit_context(route, preset, quirks, payload, no_room="room" in lacks)
    if as_choices:
        lack = "has no tool calling" if "tools" in lacks else "does not use a tool when it must"
        notes.append(f"“{route.model}” {lack}, so it was given its choices as a form to fill in.")
    payload = {name: value for name, value in payload.items() if name not in lacks}
    return Prepared(payload, as_choices, native and not forbidden, notes)


def _settings(preset: Preset) -> dict[str, Any]:
    """Only what is set: some models refuse even a null."""
    settings = {name: value for name in _SETTINGS if (value := getattr(preset, name)) is not None}
    if preset.stop:
        settings["stop"] = list(preset.stop)
    extra = {name: value for name, value in preset.extra.items() if name.lower() not in RESERVED_PARAMETERS}
    return settings | extra


def _left_out(route: Route, name: str) -> str:
    if name == "web_search_options":
        return f"“{route.model}” cannot search the web, so it answered without."
    label = field.title if (field := Preset.model_fields.get(name)) else name
    return f"“{route.model}” does not take the setting “{label}”, so it was left out."


def _fit_context(
    route: Route, preset: Preset, quirks: Quirks, payload: Payload, *, no_room: bool
) -> list[str]:
    """Gives Ollama a context size, since by default it cuts a long input short without saying so."""
    ollama = plain_kind(route.connection.kind) == OLLAMA
    size = preset.context_size or payload.get("num_ctx")
    if not (ollama or size):
        return []
    tokens = len(as_json([payload["messages"], payload.get("tools")]).encode()) // 4
    if not isinstance(size, int):
        size = max(_SMALLEST_CONTEXT, quirks.context_size)
        # Half as much again, because code and most languages take more tokens than English.
        while size < min(_LARGEST_CONTEXT, tokens * 3 // 2 + (preset.max_tokens or _ROOM_TO_REPLY)):
            size *= 2
        quirks.context_size = size
    if ollama:
        # Told not to truncate, Ollama says when an input does not fit, which no estimate can know.
        payload |= {"num_ctx": size, "truncate": no_room}
        # Unbounded, a small model that starts to repeat itself goes on for many contexts.
        if "num_predict" not in payload:
            payload.setdefault("max_tokens", size)
    if tokens <= size and not no_room:
        return []
    return [
        f"The input, of about {tokens:,} tokens, is more than “{route.model}” reads at once, so part of it "
        "may be lost. Raise the context size in the model's settings, choose a larger model, or send less."
    ]
