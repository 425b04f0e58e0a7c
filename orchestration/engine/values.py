"""Outputs are plain data, so that a replayed run sees exactly what the first one saw."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from pydantic_core import PydanticSerializationError, to_jsonable_python

from orchestration.errors import BadInput, Failure
from orchestration.spec.fields import LARGEST_INTEGER
from orchestration.spec.language import as_text

__all__ = ["as_text", "changes", "plain", "read_json", "require_storable", "shorten", "under_names"]

FENCE = re.compile(r"```\w*\s*(.*)```", re.DOTALL)
HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def plain(value: Any) -> Any:
    """What a script or function returned, as JSON can hold it."""
    try:
        # Before, since pydantic refuses half a character in a key, and after, for what it unpacks.
        return _exact(to_jsonable_python(_exact(value), fallback=str))
    except (PydanticSerializationError, ValueError, RecursionError):
        raise Failure("It gave something that is neither text nor plain data.") from None


def _exact(value: Any) -> Any:
    if isinstance(value, dict):
        return {_exact(key): _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    if isinstance(value, str):
        return value if value.isascii() else HALF_A_CHARACTER.sub("\ufffd", value)
    # JSON readers would round the first and refuse the second.
    if (isinstance(value, int) and abs(value) > LARGEST_INTEGER) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        return str(value)
    return value


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """The variables that a script or function set or altered."""
    return {
        name: value for name, value in plain(after).items() if name not in before or before[name] != value
    }


def require_storable(value: Any) -> None:
    try:
        orjson.dumps(value)
    except TypeError:
        raise BadInput(
            "The request, a variable or the workflow holds text that is not valid UTF-8, "
            "a number of over 64 bits, or too many levels."
        ) from None


def read_json(text: str) -> Any:
    """The whole text as JSON, or else what its outer fence holds. Raises ValueError."""
    try:
        return orjson.loads(text)
    except ValueError:
        if fenced := FENCE.search(text):
            return orjson.loads(fenced[1])
        raise


def under_names(outputs: Iterable[tuple[str, Any]]) -> Any:
    """One output as it is, several under their names."""
    named = list(outputs)
    if len(named) <= 1:
        return named[0][1] if named else None
    return "\n\n".join(f"## {name}\n\n{as_text(output)}" for name, output in named)


def shorten(value: Any, length: int = 200) -> str:
    text = as_text(value)
    return text if len(text) <= length else text[: length - 1] + "…"
