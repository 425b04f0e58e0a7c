"""Values as Python source, laid out as ruff would. Text only ever becomes a string literal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..python.writer import INDENT, WIDTH, fits, literal, triple_quoted, width


@dataclass(frozen=True)
class Code:
    """Source that is written as it is. Never make one from a workflow's text."""

    source: str


@dataclass(frozen=True)
class Filled:
    """An f-string."""

    parts: Sequence[str | Code]


@dataclass(frozen=True)
class Invoke:
    function: str
    args: Sequence[Any]
    keywords: dict[str, Any]


@dataclass(frozen=True)
class Later:
    """A value as a function of the context."""

    value: Invoke | dict[str, Any]


def call(function: str, /, *args: Any, **keywords: Any) -> Invoke:
    """Keywords that are None are left out."""
    return Invoke(function, args, {name: value for name, value in keywords.items() if value is not None})


def statement(head: str, value: Any, depth: int = 0) -> str:
    return _entry(head, value, INDENT * depth, "")


def _entry(head: str, value: Any, indent: str, tail: str = ",") -> str:
    if isinstance(value, Later):
        return _entry(f"{head}lambda ctx: ", value.value, indent, tail)
    if isinstance(value, str | Filled):
        return _text(head, [value] if isinstance(value, str) else value.parts, indent, tail)
    if isinstance(value, Invoke):
        opening, closing = f"{value.function}(", ")"
        items = [
            *(("", item) for item in value.args),
            *((k if k == "**" else f"{k}=", v) for k, v in value.keywords.items()),
        ]
    elif isinstance(value, dict):
        opening, closing = "{}"
        items = [(f"{literal(key) if isinstance(key, str) else key}: ", item) for key, item in value.items()]
    elif isinstance(value, list):
        opening, closing = "[]"
        items = [("", item) for item in value]
    else:
        source = value.source if isinstance(value, Code) else repr(value).replace("e+", "e")
        return f"{indent}{head}{source}{tail}"
    lines = [_entry(name, item, indent + INDENT) for name, item in items]
    if not any("\n" in line for line in lines):
        inside = " ".join(line.lstrip(" ") for line in lines).removesuffix(",")
        if fits(line := f"{indent}{head}{opening}{inside}{closing}{tail}") or not items:
            return line
    return "\n".join([f"{indent}{head}{opening}", *lines, f"{indent}{closing}{tail}"])


def _text(head: str, parts: Sequence[str | Code], indent: str, tail: str) -> str:
    # A line that opens a PEP 723 block would be taken for one even inside a string.
    is_block = len(parts) == 1 and isinstance(parts[0], str) and "# ///" not in parts[0]
    if is_block and (block := triple_quoted(str(parts[0]))):
        return f"{indent}{head}{block}{tail}"
    whole = _string(parts)
    if fits(line := f"{indent}{head}{whole}{tail}"):
        return line
    is_bare = not head
    inner = indent if is_bare else indent + INDENT
    if not is_bare and fits(inner + whole):
        pieces = [whole]
    else:
        pieces = _pieces(parts, max(WIDTH - len(inner) - 1, 30))
    lines = "\n".join(inner + piece for piece in pieces)
    return lines + tail if is_bare else f"{indent}{head}(\n{lines}\n{indent}){tail}"


def _pieces(parts: Sequence[str | Code], room: int) -> list[str]:
    """Literals that together make the text, cut after words and at the ends of lines."""
    lines: list[list[str | Code]] = [[]]
    for part in parts:
        words = [part] if isinstance(part, Code) else re.findall(r"[^ \n]{1,20}(?: |\n{1,2})?|[ \n]", part)
        for word in words:
            line = lines[-1]
            has_ended = line and str(line[-1]).endswith("\n") and word != "\n"
            if has_ended or (line and width(_string([*line, word])) > room):
                lines.append([])
            lines[-1].append(word)
    return [_string(line) for line in lines]


def _string(parts: Sequence[str | Code]) -> str:
    if not any(isinstance(part, Code) for part in parts):
        return literal("".join(map(str, parts)))
    doubled = {ord("{"): "{{", ord("}"): "}}"}
    return "f" + literal(
        "".join(f"{{{part.source}}}" if isinstance(part, Code) else part.translate(doubled) for part in parts)
    )


def docstring(paragraphs: Sequence[str]) -> str:
    """Paragraphs that start with a dash are a list, and those that start with spaces are left whole."""
    lines: list[str] = []
    for before, paragraph in zip(["", *paragraphs], paragraphs, strict=False):
        if lines and not (paragraph.startswith("- ") and (before.startswith("- ") or before.endswith(":"))):
            lines.append("")
        lines += [_escaped(paragraph)] if paragraph.startswith(" ") else _wrapped(paragraph)
    return '"""' + "\n".join(lines) + '\n"""'


def _wrapped(paragraph: str) -> list[str]:
    lines = [""]
    for word in map(_escaped, paragraph.split()):
        if lines[-1] and width(lines[-1] + word) > WIDTH - 4:
            lines.append("  " * paragraph.startswith("- "))
        lines[-1] += word + " "
    return [line.rstrip() for line in lines]


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('""', '\\"\\"').replace("///", "//\\x2f")
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return re.sub(r'^"', r'\\"', text)
