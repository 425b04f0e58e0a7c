"""Stands in for a model, so that a drawing can be walked with no key. A request always gets one reply."""

import asyncio
import re
from typing import Any

from .messages import as_json, text_of
from .samples import sample
from .types import OnText, Reply, Request, ToolCall

NAME = "rehearsal"
HANDOFF = "transfer_to_"
_PIECES, _PAUSE = 8, 0.02
_COMMON = frozenset(
    [
        "and",
        "are",
        "can",
        "for",
        "from",
        "has",
        "have",
        "her",
        "his",
        "its",
        "not",
        "the",
        "that",
        "this",
        "was",
        "what",
        "when",
        "who",
        "with",
        "you",
    ]
)


async def complete(request: Request, on_text: OnText | None) -> Reply:
    speaker = request.speaker or "The agent"
    reply: Reply = {
        "text": "",
        "thinking": "",
        "tool_calls": _calls(request, f"(Rehearsal) {speaker}'s words would go here."),
        "usage": {"input_tokens": 0, "output_tokens": 0, "cost": 0.0},
        "model": NAME,
        "connection": NAME,
    }
    if reply["tool_calls"]:
        return reply
    if request.schema:
        reply["data"] = _data(request, request.schema)
        reply["text"] = as_json(reply["data"])
        return reply
    reply["text"] = (
        f"(Rehearsal) {speaker} would answer here. No model was asked, so this is placeholder text."
    )
    if on_text is not None:
        words = re.findall(r"\S+\s*", reply["text"])
        step = -(-len(words) // _PIECES)
        for start in range(0, len(words), step):
            on_text("text", "".join(words[start : start + step]))
            await asyncio.sleep(_PAUSE)
    return reply


def _calls(request: Request, words: str) -> list[ToolCall]:
    """Each tool once, and then the handoff that best fits the request."""
    if request.tool_choice == "none":
        return []
    made = [call["function"]["name"] for m in request.messages for call in m.get("tool_calls") or ()]
    offered = [tool["function"] for tool in request.tools]
    unused = [tool for tool in offered if tool["name"] not in made]
    chosen = [tool for tool in unused if not tool["name"].startswith(HANDOFF)]
    if not request.parallel_calls:
        chosen = chosen[:1]
    if not chosen and (left := unused or (offered if request.tool_choice == "required" else [])):
        wanted = _stems(_latest_request(request))
        chosen = [
            max(left, key=lambda tool: len(wanted & _stems(f"{tool['name']} {tool.get('description', '')}")))
        ]
    return [
        {
            "id": f"rehearsal_{len(made) + place}",
            "name": tool["name"],
            "arguments": sample(tool.get("parameters") or {"type": "object"}, words, optional=False),
        }
        for place, tool in enumerate(chosen, 1)
    ]


def _latest_request(request: Request) -> str:
    """What the user has said since the last answer, which in a chat is not the first message."""
    asked = ""
    for message in request.messages:
        if message["role"] == "user":
            asked += " " + text_of(message.get("content"))
        elif message["role"] == "assistant" and not message.get("tool_calls"):
            asked = ""
    return asked


def _stems(text: str) -> set[str]:
    """The starts of the words, so that "refunded" meets "refunds"."""
    return {
        word[:5].rstrip("s") for word in re.findall(r"[^\W_]{3,}", text.casefold()) if word not in _COMMON
    }


def _data(request: Request, schema: dict[str, Any]) -> Any:
    if request.purpose == "judge":
        return sample(schema, "(Rehearsal) No model judged this, so it passes.", highest=True)
    if request.purpose == "guardrail":
        return sample(schema, "(Rehearsal) No model checked this, so it passes.") | {"broken": []}
    return sample(schema, "")
