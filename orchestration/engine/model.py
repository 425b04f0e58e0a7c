"""Every model call of a run goes through here, and so into the journal."""

from dataclasses import replace
from typing import Any

from orchestration.errors import Failure
from orchestration.llm.messages import assistant_message
from orchestration.llm.types import Reply, Request
from orchestration.spec import Preset

from .context import Context
from .journal import Parts, digest
from .run import Effect

DEFAULT_RETRIES = 3
# Mending these after a failure must not make finished calls run again.
NO_BEARING_ON_THE_REPLY = {"timeout", "fallbacks", "input_price", "output_price"}


async def call_model(
    context: Context,
    preset_name: str,
    request: Request,
    *,
    retries: int = DEFAULT_RETRIES,
    streams: bool = False,
) -> Reply:
    run = context.run
    presets = context.scope.presets_for(preset_name)
    parts = Parts(run.journal.history.parts)
    system, *messages = request.messages
    recorded = {
        "purpose": request.purpose,
        "settings": _settings(context, preset_name, presets[0]),
        "system": parts.add(system["content"]),
        "tools": parts.add(request.tools),
        "messages": parts.add_chain(messages),
        "schema": parts.add(request.schema),
        "tool_choice": request.tool_choice,
    }
    request_hash = digest([recorded, request.web_search, run.rehearsal])
    if not system["content"]:
        request = replace(request, messages=messages)
    on_text = context.stream if streams and run.on_text else None
    reply: Reply = await run.perform(
        Effect("model", context.path, context.node_id, recorded, request_hash, parts.new),
        lambda: run.models.complete(presets, request, retries=retries, on_text=on_text),
        harmless=True,
        cut_off=context.cut_off,
    )
    return reply


def _settings(context: Context, name: str, preset: Preset) -> dict[str, Any]:
    key = context.scope, name
    if key not in context.run.cache:
        context.run.cache[key] = preset.model_dump(
            mode="json", exclude_defaults=True, exclude=NO_BEARING_ON_THE_REPLY
        )
    settings: dict[str, Any] = context.run.cache[key]
    return settings


async def ask_for_fields(context: Context, preset_name: str, request: Request, who: str) -> dict[str, Any]:
    """A reply that fits the request's schema. One that does not is sent back once, and never guessed at."""
    schema = request.schema or {}
    problem = None
    for turn in range(1, context.allowance("#unusable", 2) + 1):
        reply = await call_model(context.at(f"#turn{turn}"), preset_name, request)
        if not (problem := problem_with_fields(reply, schema)):
            fields: dict[str, Any] = reply["data"]
            return fields
        correction = {"role": "user", "content": f"That reply cannot be used: {problem} Answer again."}
        request = replace(request, messages=[*request.messages, assistant_message(reply), correction])
    raise context.reached("#unusable", f"{who} gave no usable reply: {problem} Try a stronger model.")


def problem_with_fields(reply: Reply, schema: dict[str, Any]) -> str | None:
    return (
        problem_with(reply["data"], schema)
        if "data" in reply
        else "it is not the JSON object that was asked for."
    )


def problem_with(value: Any, schema: dict[str, Any]) -> str | None:
    """Why a value does not fit a JSON Schema, in words that a model can act on."""
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # An empty registry keeps a tool server's schema from making us fetch an address.
        errors = list(Draft202012Validator(schema, registry=Registry()).iter_errors(value))[:5]
    except Unresolvable:
        raise Failure("The tool describes its arguments by pointing to something that is missing.") from None
    places = [".".join(map(str, error.absolute_path)) for error in errors]
    return (
        " ".join(
            f"{place + ': ' if place else ''}{error.message[:300]}."
            for place, error in zip(places, errors, strict=True)
        )
        or None
    )
