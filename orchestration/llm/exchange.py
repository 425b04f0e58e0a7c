"""One request to one model: asked again only where the first way of asking was wrong for that model."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from ..spec.presets import Preset
from . import choices, prices
from .assembly import Assembly, new_call_id
from .listener import Listener
from .messages import as_json
from .payloads import Prepared, prepare
from .providers import COMPATIBLE, OLLAMA
from .quirks import lesson, quirks_of
from .reading import NOTHING, find_json, written_calls
from .refusals import Refusal
from .slots import slot
from .types import Chunk, OnText, Payload, Reply, Request, Route, ToolCall, Usage

_ENDINGS = {
    "length": "The reply was cut off at its longest allowed length. Raise “Longest reply” if it needs more.",
    "content_filter": "The provider's content filter stopped the reply.",
}
# A weak model that should be calling a tool can talk until its context is full, so it is not heard out.
_LONGEST_PREAMBLE = 600
# Added to a deadline, so that a fast stream does not move it for every word.
_SLACK_SECONDS = 0.05
_LOCAL = (COMPATIBLE, OLLAMA)


class _IgnoredTools(Exception):
    """The model answered in text when it had to use a tool."""


class Exchange:
    """`usage` adds up every reply that was paid for, including those that were not used."""

    def __init__(self, request: Request, on_text: OnText | None) -> None:
        self.request = request
        self.usage: Usage = {"input_tokens": 0, "output_tokens": 0, "cost": 0.0}
        self._listener = None if on_text is None else Listener(on_text)
        # Whether the last reply picked a tool from a schema of choices.
        self._chose = False

    async def ask(self, route: Route, preset: Preset) -> Reply:
        request = self.request
        try:
            reply, prepared = await self._adapting(route, preset, request)
        except _IgnoredTools:
            reply, prepared = await self._adapting(route, preset, request, "required")
            if self._chose:
                quirks_of(route).lacks.add("required")
        if request.schema and prepared.offers_tools and not reply["tool_calls"] and "data" not in reply:
            # It has done with its tools, so the schema can now be enforced.
            reply, prepared = await self._adapting(route, preset, replace(request, tools=()))
        if self._listener and not request.schema:
            self._listener.settle(reply["text"])
        return reply

    async def _adapting(
        self, route: Route, preset: Preset, request: Request, *also: str
    ) -> tuple[Reply, Prepared]:
        quirks = quirks_of(route)
        # What is tried stays with this request until it works, so a misread refusal teaches nothing.
        lacks = quirks.lacks | set(also)
        while True:
            stream = self._listener is not None and route.client is None
            prepared = prepare(route, preset, request, quirks, lacks, stream=stream)
            try:
                assembly = await self._receive(route, preset, request, prepared)
            except Refusal as refusal:
                lack = lesson(refusal, prepared.payload)
                if lack is None or lack in lacks:
                    raise
                lacks.add(lack)
                continue
            quirks.lacks |= lacks - {*also, "room"}
            quirks.has_answered = True
            self._pay(route, preset, assembly.usage)
            reply = self._reply(route, request, prepared, assembly)
            if prepared.offers_tools and request.tool_choice == "required" and not reply["tool_calls"]:
                raise _IgnoredTools
            return reply, prepared

    async def _receive(self, route: Route, preset: Preset, request: Request, prepared: Prepared) -> Assembly:
        on_text: OnText | None = None
        if listener := self._listener:
            listener.restart()
            on_text = listener.hear_thinking if request.schema else listener.hear
            on_text = choices.answer_only(on_text) if prepared.as_choices else on_text
        assembly = Assembly(on_text)
        must_call = (
            prepared.offers_tools and request.tool_choice == "required" and route.connection.kind in _LOCAL
        )
        send = await _transport(route)
        seconds = preset.timeout or route.connection.timeout
        loop = asyncio.get_running_loop()
        try:
            async with (
                slot(route.connection),
                asyncio.timeout(seconds) as deadline,
                aclosing(send(route, prepared.payload)) as batches,
            ):
                async for chunks in batches:
                    _add(assembly, chunks)
                    if must_call and assembly.is_only_talking(_LONGEST_PREAMBLE):
                        raise _IgnoredTools
                    if on_text and (due := loop.time() + seconds) > (deadline.when() or 0):
                        deadline.reschedule(due + _SLACK_SECONDS)
        except TimeoutError:
            raise Refusal("timeout", f"Nothing came for {seconds:g} seconds.") from None
        assembly.finish()
        return assembly

    def _pay(self, route: Route, preset: Preset, counted: dict[str, Any]) -> None:
        self.usage["input_tokens"] += counted.get("read", 0)
        self.usage["output_tokens"] += counted.get("written", 0)
        cost, so_far = prices.cost(route, preset, counted), self.usage["cost"]
        self.usage["cost"] = None if cost is None or so_far is None else so_far + cost

    def _reply(self, route: Route, request: Request, prepared: Prepared, assembly: Assembly) -> Reply:
        text, calls, notes = assembly.text, assembly.calls, prepared.notes
        cut_off = assembly.finish_reason == "length"
        choice = choices.read(text, cut_off=cut_off) if prepared.as_choices and not calls else {}
        self._chose = "tool" in choice
        if self._chose:
            text, calls = "", [_chosen_call(choice, cut_off)]
        elif choice:
            answer = choice[choices.ANSWER]
            text = answer if isinstance(answer, str) and not request.schema else as_json(answer)
        elif request.tools and not calls and request.tool_choice != "none":
            offered = [tool["function"]["name"] for tool in request.tools]
            if written := written_calls(text, offered):
                text, calls = (
                    "",
                    [{"id": new_call_id(), "name": name, "arguments": given} for name, given in written],
                )
                notes.append(f"“{route.model}” wrote its tool call as text, and it was taken as a call.")
            elif "{" in text and any(f'"{name}"' in text for name in offered):
                notes.append(
                    f"“{route.model}” seems to have written a tool call among its words. It was not run."
                )
        if ending := _ENDINGS.get(assembly.finish_reason):
            notes.append(ending)
        if not calls and not text.strip():
            notes.append(f"“{route.model}” gave an empty answer.")
        elif not request.schema:
            text += _sources(assembly.sources, text)
        reply: Reply = {
            "text": text,
            "thinking": assembly.thinking,
            "tool_calls": calls,
            "usage": self.usage,
            "model": route.model,
            "connection": route.connection.name,
        }
        if request.schema and (data := find_json(text)) is not NOTHING:
            reply["data"] = data
        if assembly.provider_fields:
            reply["provider_fields"] = assembly.provider_fields
        if notes:
            reply["notes"] = notes
        return reply


def _add(assembly: Assembly, chunks: list[Chunk]) -> None:
    try:
        for chunk in chunks:
            assembly.add(chunk)
    except (AttributeError, TypeError, LookupError) as error:
        # Checking each chunk's shape beforehand would cost more than reading it.
        raise Refusal("garbled") from error


def _chosen_call(choice: dict[str, Any], cut_off: bool) -> ToolCall:
    arguments = choice.get("arguments") or {}
    call: ToolCall = {"id": new_call_id(), "name": choice["tool"], "arguments": {}}
    if cut_off:
        call["problem"] = "The arguments were cut off because they were too long. Keep them short."
    elif isinstance(arguments, dict):
        call["arguments"] = arguments
    else:
        call["problem"] = "The arguments were not a JSON object."
    return call


def _sources(sources: dict[str, str], text: str) -> str:
    lines = [
        f"- {title} <{url}>" if title else f"- <{url}>" for url, title in sources.items() if url not in text
    ]
    return "\n\nSources:\n" + "\n".join(lines) if lines else ""


async def _transport(route: Route) -> Callable[[Route, Payload], AsyncGenerator[list[Chunk]]]:
    """Each is imported when first needed: aiohttp is slow to import, and litellm far slower."""
    if route.client:
        from . import custom

        return custom.send
    if route.connection.kind == COMPATIBLE:
        from . import direct

        return direct.send
    from . import named

    await named.load()
    return named.send
