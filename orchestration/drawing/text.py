"""Fits text into a width without a font at hand, and escapes it for SVG and HTML."""

import html
import re
import unicodedata
from functools import lru_cache

# Widths in ems, a little above those of Inter, which is wider than the system fonts that stand in for it.
EMS = {
    **dict.fromkeys("iljI.,:;!|'’· ", 0.28),
    **dict.fromkeys('ftr()[]/\\-"“”1', 0.4),
    **dict.fromkeys("mwMW@%…—", 0.92),
}
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def escape(text: str) -> str:
    return html.escape(NOT_XML.sub("\ufffd", text))


@lru_cache(maxsize=4096)
def _ems(character: str) -> float:
    if character in EMS:
        return EMS[character]
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1
    return 0.72 if character.isupper() else 0.59 if character.isascii() else 0.63


def width_of(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def _fitting(text: str, ems: float) -> int:
    """How many characters fit. A combining mark has no width, so it stays with its letter."""
    for count, character in enumerate(text):
        ems -= _ems(character)
        if ems < 0:
            return max(count, 1)
    return len(text)


def wrap(text: str, size: float, width: float, most: int = 1) -> list[str]:
    """At most `most` lines that, joined, are the text as typed, or its beginning and an ellipsis."""
    rest = re.sub(r"[\t\r\n]+", " ", text[:1000])
    lines: list[str] = []
    while (end := _fitting(rest, width / size)) < len(rest):
        if len(lines) == most - 1:
            return [*lines, rest[: _fitting(rest, width / size - EMS["…"])].rstrip() + "…"]
        end = rest.rfind(" ", end // 3, end + 1) + 1 or end
        lines.append(rest[:end])
        rest = rest[end:]
    return [*lines, rest] if rest or not lines else lines
