"""Outputs are plain data, so that a replayed run sees exactly what the first one saw."""

import math
import re
from collections.abc import Iterable
from typing import Any

import orjson
from pydantic_core import to_jsonable_python

from orchestration.spec.language import as_text

__all__ = ["as_text", "plain", "read_json", "shorten", "under_names"]

FENCE = re.compile(r"```\w*\s*(.*)```", re.DOTALL)


def plain(value: Any) -> Any:
    """What a script or function returned, as JSON can hold it."""
    return _exact(to_jsonable_python(value, fallback=str))


def _exact(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    # JSON readers would round the first and refuse the second.
    if (isinstance(value, int) and abs(value) >= 2**63) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        return str(value)
    return value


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
