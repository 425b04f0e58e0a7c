"""Finds the JSON in what a model wrote."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import orjson

NOTHING: Any = object()

_FENCED = re.compile(r"```[\w-]*\s*(.*)```", re.DOTALL)
_OPENING = re.compile(r'\{\s*["}]|\[\s*[\[{"\d\]-]')
_CALL_TAG = re.compile(r"</?tool_call>|<\|python_tag\|>|^\[TOOL_CALLS\]")
_MOST_TRIES = 200
# Models often leave real line breaks inside strings.
_lenient = json.JSONDecoder(strict=False)


def parse(text: str) -> Any:
    """The JSON that is the whole of `text`, or NOTHING."""
    try:
        return orjson.loads(text)
    except ValueError:
        found, end = _parse_at(text.strip(), 0)
        return found if end == len(text.strip()) else NOTHING


def _parse_at(text: str, start: int) -> tuple[Any, int]:
    """The value and where it ends; or NOTHING, and where it went wrong."""
    try:
        found, end = _lenient.raw_decode(text, start)
        # The round trip refuses what the journal could not store, such as half a surrogate pair.
        return orjson.loads(orjson.dumps(found)), end
    except (ValueError, TypeError, RecursionError) as error:
        return NOTHING, getattr(error, "pos", len(text))


def find_json(text: str) -> Any:
    """The whole text, else the outer fence, else the last object among the words; or NOTHING."""
    if (found := parse(text)) is not NOTHING:
        return found
    if (fenced := _FENCED.search(text)) and (found := parse(fenced[1])) is not NOTHING:
        return found
    values = list(_values_among(text))
    # Objects first: a list among words is more often a footnote's [1].
    return next(reversed([value for value in values if isinstance(value, dict)] or values), NOTHING)


def _values_among(text: str) -> Iterator[Any]:
    place = 0
    for _ in range(_MOST_TRIES):
        if not (opening := _OPENING.search(text, place)):
            return
        found, end = _parse_at(text, opening.start())
        # A part of a broken object is not an answer, so the search goes on from the break.
        place = max(end, opening.start() + 1)
        if found is not NOTHING:
            yield found


def read_arguments(text: str) -> tuple[dict[str, Any], str]:
    """A tool call's arguments, or why they cannot be used."""
    found = parse(text) if text.strip() else None
    if isinstance(found, str):
        found = parse(found)
    if found is None or isinstance(found, dict):
        return found or {}, ""
    return {}, f"The arguments were not one complete JSON object: {text[:200]}"


def written_calls(text: str, offered: Collection[str]) -> list[tuple[str, dict[str, Any]]]:
    """The calls in a reply that is nothing but calls to offered tools, written out as text."""
    text = _CALL_TAG.sub("", text.strip()).strip()
    if not text.startswith(("{", "[", "```")):
        return []
    found = parse(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
    calls = [_written_call(item, offered) for item in (found if isinstance(found, list) else [found])]
    return [call for call in calls if call] if all(calls) else []


def _written_call(item: Any, offered: Collection[str]) -> tuple[str, dict[str, Any]] | None:
    if not isinstance(item, dict):
        return None
    if isinstance(item.get("function"), dict):
        item = item["function"]
    name = item.get("name") or item.get("tool") or item.get("function")
    given = item.get("arguments", item.get("parameters"))
    arguments, problem = read_arguments(given if isinstance(given, str) else json.dumps(given))
    known = item.keys() <= {"name", "tool", "function", "arguments", "parameters", "type", "id"}
    return (name, arguments) if isinstance(name, str) and name in offered and known and not problem else None
