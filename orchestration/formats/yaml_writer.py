"""Plain data as the YAML that a person would type. It reads the same in YAML 1.1 and 1.2."""

import json
import re
from collections.abc import Iterator
from typing import Any

WIDTH = 100
LONGEST_BARE_KEY = 200

UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
MEANS_SOMETHING_ELSE = re.compile(
    r"|~|null|true|false|yes|no|on|off|y|n|<<|=|[-+]?\.(inf|nan)"
    r"|[-+]?\.?[0-9][0-9_.:]*(e[-+]?[0-9]+)?|[-+]?0[xob][0-9a-f_]+|[0-9]{4}-[0-9]+-[0-9]+([t ].*)?",
    re.IGNORECASE,
)
NEEDS_QUOTES = re.compile(r"""^[\s?:,\[\]{}#&*!|>'"%@`]|^-( |$)|^(---|\.\.\.)|: | #|[\s:]$|[\t\n]""")
NEEDS_QUOTES_IN_BRACKETS = re.compile(r"[,\[\]{}?:]")


def write_yaml(data: dict[str, Any], *, spread: frozenset[str] = frozenset()) -> str:
    """What lies directly under a key in `spread`, or directly under that, gets a line for each entry."""
    return "".join(f"{line}\n" for line in _entries(data, "", spread, 0))


def _entries(data: dict[str, Any], indent: str, spread: frozenset[str], open_levels: int) -> Iterator[str]:
    for key, value in data.items():
        name = _scalar(key)
        if len(name) > LONGEST_BARE_KEY:
            yield f"{indent}? {name}"
            name = ""
        levels = 2 if key in spread else open_levels
        yield from _value(f"{indent}{name}:", value, indent + "  ", spread, levels)


def _value(head: str, value: Any, indent: str, spread: frozenset[str], open_levels: int) -> Iterator[str]:
    if isinstance(value, str) and _suits_block(value):
        ending = "" if value.endswith("\n") else "-"
        yield f"{head} |{'2' if value.lstrip(chr(10)).startswith((' ', chr(9))) else ''}{ending}"
        yield from (indent + line if line else "" for line in value.removesuffix("\n").split("\n"))
    elif not (value and isinstance(value, dict | list)):
        yield f"{head} {_scalar(value)}"
    elif not open_levels and (short := _bracketed(value)) and len(head) + len(short) < WIDTH:
        yield f"{head} {short}"
    elif isinstance(value, list):
        yield head
        for item in value:
            yield from _value(f"{indent}-", item, indent + "  ", spread, 0)
    else:
        lines = _entries(value, indent, spread, max(open_levels - 1, 0))
        yield f"{head} {next(lines).removeprefix(indent)}" if head.endswith("-") else head
        yield from lines


def _suits_block(text: str) -> bool:
    return "\n" in text and bool(text.strip()) and not text.endswith("\n\n") and not UNPRINTABLE.search(text)


def _bracketed(value: dict[str, Any] | list[Any]) -> str | None:
    items = value.values() if isinstance(value, dict) else value
    if any(isinstance(item, dict | list) or (isinstance(item, str) and "\n" in item) for item in items):
        return None
    if isinstance(value, list):
        return f"[{', '.join(_scalar(item, True) for item in value)}]"
    return f"{{{', '.join(f'{_scalar(key, True)}: {_scalar(item, True)}' for key, item in value.items())}}}"


def _scalar(value: Any, in_brackets: bool = False) -> str:
    if isinstance(value, float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
    if not isinstance(value, str):
        return json.dumps(value)
    if UNPRINTABLE.search(value) or "\n" in value or "\t" in value:
        return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
    if not (
        NEEDS_QUOTES.search(value)
        or MEANS_SOMETHING_ELSE.fullmatch(value)
        or (in_brackets and NEEDS_QUOTES_IN_BRACKETS.search(value))
    ):
        return value
    return "'" + value.replace("'", "''") + "'" if '"' in value or "\\" in value else f'"{value}"'
