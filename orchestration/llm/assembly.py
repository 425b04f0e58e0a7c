"""Builds one reply from the chunks of any transport, keeping thinking apart from the answer."""

import json
import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from .reading import read_arguments
from .refusals import Refusal, refusal_within
from .types import Chunk, OnText, ToolCall

MAX_REPLY = 4_000_000
MAX_CALLS = 1_000

_TAGS = ("<think>", "<thinking>")
# Some chat templates write the opening tag themselves, so only the closing one arrives.
_LONE_CLOSING = re.compile(r"^</think>$", re.MULTILINE)
_CALL_FIELDS = ("extra_content", "provider_specific_fields")


def new_call_id() -> str:
    """Nine letters and digits, the only form that every provider accepts."""
    return secrets.token_hex(5)[:9]


@dataclass
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)


class Assembly:
    def __init__(self, on_text: OnText | None = None) -> None:
        self.usage: dict[str, Any] = {}
        self.finish_reason = ""
        self.sources: dict[str, str] = {}
        self._on_text = on_text
        self._complete = self._started = False
        self._size = 0
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[_Call] = []
        self._latest: dict[Any, _Call] = {}
        self._fields: dict[str, Any] = {}
        self._wants_thinking_back = False
        # Text is held back until it is clear whether it opens, or closes, a thinking tag.
        self._held = ""
        self._closing_tag = ""
        self._answering = self._had_tag = False

    def add(self, chunk: Chunk) -> None:
        if error := chunk.get("error"):
            raise refusal_within(error)
        if usage := chunk.get("usage"):
            self.usage = _counts(usage)
        if not (choices := chunk.get("choices")):
            self._complete |= bool(chunk.get("done"))
            return
        self._started = True
        choice = choices[0]
        if reason := choice.get("finish_reason"):
            self.finish_reason, self._complete = reason, True
        delta = choice.get("delta") or {}
        if whole := not delta and choice.get("message"):
            delta, self._complete = whole, True
        content = delta.get("content")
        if len(delta) > 1 or not content:
            self._add_parts(delta, whole=bool(whole))
        if isinstance(content, list):
            for part in content:
                self._think(_text_of(part.get("thinking")))
                self._write(part.get("text") or "")
        elif content:
            self._write(content)

    def _add_parts(self, delta: dict[str, Any], *, whole: bool) -> None:
        self._wants_thinking_back |= bool(delta.get("reasoning_content"))
        self._think(delta.get("reasoning_content") or _text_of(delta.get("reasoning")))
        self._write(delta.get("refusal") or "")
        for piece in delta.get("tool_calls") or ():
            self._add_call(piece, whole=whole)
        for block in delta.get("thinking_blocks") or ():
            self._add_thinking_block(block)
        if details := delta.get("reasoning_details"):
            self._count(len(str(details)))
            self._fields.setdefault("reasoning_details", []).extend(details)
        if signatures := (delta.get("provider_specific_fields") or {}).get("thought_signatures"):
            self._fields["provider_specific_fields"] = {"thought_signatures": signatures}
        for annotation in delta.get("annotations") or ():
            if url := (cited := annotation.get("url_citation") or {}).get("url"):
                self._count(len(url))
                self.sources.setdefault(url, cited.get("title") or "")

    def _add_call(self, piece: dict[str, Any], *, whole: bool) -> None:
        """Some servers give every call index 0, and others no id, so both decide which call a piece is of."""
        function = piece.get("function") or {}
        given, name, arguments = piece.get("id") or "", function.get("name"), function.get("arguments")
        call = None if whole else self._latest.get(piece.get("index"))
        if call and given and given != call.id:
            earlier = next((known for known in self._calls if known.id == given), None)
            call = earlier or (None if name else call)
        elif call and name and call.name and not read_arguments("".join(call.arguments) or "{")[1]:
            call = None if arguments or name != call.name else call
        if call is None:
            if len(self._calls) == MAX_CALLS:
                raise Refusal("too_large")
            call = _Call(str(given))
            self._calls.append(call)
        self._latest[piece.get("index")] = call
        if name and name != call.name:
            call.name += name
        if arguments:
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        self._count(len(name or "") + (len(call.arguments[-1]) if arguments else 0))
        call.fields |= {key: piece[key] for key in _CALL_FIELDS if piece.get(key)}

    def _add_thinking_block(self, piece: dict[str, Any]) -> None:
        """A block's text comes in pieces, and its signature ends it."""
        blocks = self._fields.setdefault("thinking_blocks", [])
        text = piece.get("thinking") or ""
        self._count(len(text) + len(piece.get("data") or "") + 1)
        last = blocks[-1] if blocks else {}
        if piece.get("type") != "thinking" or last.get("type") != "thinking" or last.get("signature"):
            blocks.append(dict(piece))
            return
        so_far = last.get("thinking") or ""
        repeats_all = piece.get("signature") and text == so_far
        last.update(piece, thinking=so_far if repeats_all else so_far + text)

    def _write(self, text: str) -> None:
        if not text:
            return
        text = _whole_characters(text)
        self._count(len(text))
        if not self._answering:
            text = self._after_thinking(self._held + text)
        if text:
            self._text.append(text)
            if self._on_text:
                self._on_text("text", text)

    def _after_thinking(self, text: str) -> str:
        """Passes on what lies inside a leading thinking tag, and returns any answer that follows."""
        self._held = ""
        if not self._closing_tag:
            start = text.lstrip()
            opened = next((tag for tag in _TAGS if start.startswith(tag)), "")
            if not opened:
                if any(tag.startswith(start) for tag in _TAGS):
                    self._held = text[-200:]
                    return ""
                self._answering = True
                return start if self._thinking or self._had_tag else text
            self._closing_tag, text = opened.replace("<", "</"), start[len(opened) :]
        thought, closed, rest = text.partition(self._closing_tag)
        if not closed:
            keep = len(self._closing_tag)
            thought, self._held = text[:-keep], text[-keep:]
        self._think(thought)
        if closed:
            self._closing_tag, self._had_tag = "", True
            return self._after_thinking(rest)
        return ""

    def _think(self, text: str) -> None:
        if text:
            text = _whole_characters(text)
            self._count(len(text))
            self._thinking.append(text)
            if self._on_text:
                self._on_text("thinking", text)

    def _count(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_REPLY:
            raise Refusal("too_large")

    def is_only_talking(self, characters: int) -> bool:
        """Whether it is still writing, past this length, words that are not the start of a call."""
        if self._complete or self._calls or self._size <= characters:
            return False
        text = "".join(self._text).lstrip()
        return len(text) > characters and not text.startswith(("{", "[", "<", "`"))

    def finish(self) -> None:
        """Call once, after the last chunk. It sets `text`, `thinking`, `calls` and `provider_fields`."""
        if not self._started:
            raise Refusal("broken" if self._complete else "garbled")
        if not self._complete or self.finish_reason == "error":
            raise Refusal("broken")
        held, self._answering = self._held, True
        if self._closing_tag:
            self._think(held)
        elif held.strip():
            self._write(held)
        self.text, self.thinking = "".join(self._text), "".join(self._thinking)
        if self._wants_thinking_back and self._calls and "thinking_blocks" not in self._fields:
            self._fields["reasoning_content"] = self.thinking
        if not self.thinking and "<think>" not in self.text and (closing := _LONE_CLOSING.search(self.text)):
            self.thinking, self.text = self.text[: closing.start()], self.text[closing.end() :].lstrip()
        self.thinking = self.thinking.strip()
        self.calls: list[ToolCall] = []
        taken = {""}
        for call in self._calls:
            call_id = new_call_id() if call.id in taken else call.id
            taken.add(call_id)
            arguments, problem = read_arguments(_whole_characters("".join(call.arguments)))
            self.calls.append({"id": call_id, "name": call.name, "arguments": arguments})
            if problem:
                self.calls[-1]["problem"] = problem
            if call.fields:
                self._fields.setdefault("call_fields", {})[call_id] = call.fields
        self.provider_fields = self._fields


def _whole_characters(text: str) -> str:
    """Marks half of a surrogate pair as lost. It could be neither stored nor sent on."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _text_of(value: Any) -> str:
    if isinstance(value, list):
        return "".join(part.get("text") or "" for part in value)
    return value if isinstance(value, str) else ""


def _counts(usage: dict[str, Any]) -> dict[str, Any]:
    """The figures that prices need. One that is not a count is taken as none."""
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    given = {"read": usage.get("prompt_tokens"), "written": usage.get("completion_tokens"), "cached": cached}
    counts = {name: value if isinstance(value, int) and value > 0 else 0 for name, value in given.items()}
    return counts | {"cost": usage.get("cost")} if counts["read"] or counts["written"] else {}
