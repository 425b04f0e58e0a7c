"""Turns replies into messages, and repairs the outgoing copy of a conversation. Nothing stored is changed."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import orjson

from .types import Message, Reply

EMPTY = "(empty)"
_PROVIDER_FIELDS = ("thinking_blocks", "reasoning_content", "reasoning_details", "provider_specific_fields")


def assistant_message(reply: Reply) -> Message:
    """The reply as the next request needs it. `origin` says which model may be given its provider fields."""
    message: Message = {"role": "assistant", "content": reply["text"]}
    if reply["tool_calls"]:
        message["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                # Sorted, so that a reply read back from any store gives the same message.
                "function": {"name": call["name"], "arguments": as_json(call["arguments"], sort=True)},
            }
            for call in reply["tool_calls"]
        ]
    if reply["tool_calls"] or reply.get("provider_fields"):
        message |= reply.get("provider_fields", {}) | {"origin": f"{reply['connection']}/{reply['model']}"}
    return message


def as_json(value: Any, *, sort: bool = False) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort else None).decode()


def repair(
    messages: Sequence[Message], *, origin: str, tools: bool, lacks: Collection[str] = (), guidance: str = ""
) -> list[Message]:
    """A conversation that every provider accepts.

    It has at most one system message, which comes first and ends in `guidance`. Then the user speaks first,
    nobody speaks twice running, nothing is empty, every call has its result, and the assistant is never last.
    Calls stay calls only when `tools` are offered and the model at `origin` made them; others become text.
    """
    opening = next(
        (place for place, m in enumerate(messages) if m["role"] not in ("system", "developer")), None
    )
    system = [text_of(message.get("content")) for message in messages[:opening]]
    instructions = "\n\n".join(text for text in (*system, guidance) if text.strip())
    sent: list[Message] = []
    if instructions:
        sent.append({"role": "user" if "system" in lacks else "system", "content": instructions})
    for message in _turns(messages[len(system) :], origin, tools, lacks):
        role, last = message["role"], sent[-1]["role"] if sent else "system"
        if role == last != "tool":
            sent[-1] = sent[-1] | message | {"content": _joined(sent[-1]["content"], message["content"])}
            continue
        if role == "assistant" and last == "system":
            sent.append({"role": "user", "content": "Begin."})
        elif role == "user" and last == "tool" and "user_after_tool" in lacks:
            sent.append({"role": "assistant", "content": "I have the results."})
        sent.append(message)
    if not sent or sent[-1]["role"] in ("system", "assistant"):
        sent.append({"role": "user", "content": "Continue." if len(sent) > 1 else "Begin."})
    return sent


def _turns(
    messages: Sequence[Message], origin: str, tools: bool, lacks: Collection[str]
) -> Iterator[Message]:
    place = 0
    while place < len(messages):
        message = messages[place]
        place += 1
        role, content = message["role"], message.get("content")
        said = content if isinstance(content, list) or (content and content.strip()) else None
        if role == "tool":
            yield {"role": "user", "content": f"The result of an earlier step:\n{text_of(said) or EMPTY}"}
        elif role != "assistant":
            if said:
                yield {"role": "user", "content": said}
        elif not message.get("tool_calls"):
            if said:
                yield {"role": "assistant", "content": said} | _provider_fields(message, origin, lacks)
        else:
            results, place, interruptions = _results(messages, place)
            if tools and message.get("origin", origin) == origin:
                yield from _as_calls(message, said, results, _provider_fields(message, origin, lacks))
            else:
                yield from _as_text(message, said, results)
            yield from _turns(interruptions, origin, tools, lacks)


def _results(messages: Sequence[Message], start: int) -> tuple[list[str], int, list[Message]]:
    """A result for each call of the message before `start`, where its turn ends, and what else came in it."""
    waiting = [call["id"] for call in messages[start - 1]["tool_calls"]]
    results = ["(This call has no result.)"] * len(waiting)
    others = []
    end = start
    while end < len(messages) and (message := messages[end])["role"] != "assistant":
        end += 1
        if message["role"] == "tool" and (answered := message.get("tool_call_id")) and answered in waiting:
            place, text = waiting.index(answered), text_of(message.get("content"))
            waiting[place], results[place] = None, text if text.strip() else EMPTY
        else:
            others.append(message)
    return results, end, others


def _as_calls(message: Message, said: Any, results: list[str], fields: dict[str, Any]) -> Iterator[Message]:
    signed = message.get("call_fields", {})
    calls = [
        {"id": call["id"], "type": "function", "function": dict(call["function"])}
        | signed.get(call["id"], {})
        for call in message["tool_calls"]
    ]
    yield {"role": "assistant", "content": said, "tool_calls": calls} | fields
    for call, result in zip(calls, results, strict=True):
        yield {"role": "tool", "tool_call_id": call["id"], "content": result}


def _as_text(message: Message, said: Any, results: list[str]) -> Iterator[Message]:
    """In the user's voice: a model that sees itself describe calls starts to describe them instead."""
    if said:
        yield {"role": "assistant", "content": said}
    for call, result in zip(message["tool_calls"], results, strict=True):
        name, arguments = call["function"]["name"], call["function"].get("arguments") or "{}"
        given = "" if arguments == "{}" else f" with {arguments}"
        yield {"role": "user", "content": f"You used {name}{given}. The result:\n{result}"}


def _provider_fields(message: Message, origin: str, lacks: Collection[str]) -> dict[str, Any]:
    if message.get("origin") != origin:
        return {}
    return {key: message[key] for key in _PROVIDER_FIELDS if key in message and key not in lacks}


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def _joined(first: Any, second: Any) -> Any:
    if not second:
        return first
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    parts = (
        content if isinstance(content, list) else [{"type": "text", "text": content}]
        for content in (first, second)
    )
    return [part for group in parts for part in group]
