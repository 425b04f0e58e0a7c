"""A workflow as a program on Callsheet's Python API, laid out as ruff would lay it out."""

import re
from typing import Any
from unicodedata import east_asian_width

from orchestration.spec import Part, WorkflowSpec

WIDTH = 88
INDENT = "    "
HEADER = '"""A Callsheet workflow. Run it with: python THIS_FILE "your request" (or --help)."""'
FOOTER = 'if __name__ == "__main__":\n    workflow.main()\n'


def dump(workflow: WorkflowSpec) -> str:
    writer = _Writer()
    body = writer.entry("workflow = ", workflow, "", "")
    names = sorted(writer.classes, key=str.lower)
    imports = f"from orchestration import {', '.join(names)}"
    if len(imports) > WIDTH:
        imports = "from orchestration import (\n" + "".join(f"{INDENT}{name},\n" for name in names) + ")"
    return f"{HEADER}\n\n{imports}\n\n{body}\n\n{FOOTER}"


class _Writer:
    def __init__(self) -> None:
        self.classes: set[str] = set()

    def entry(self, head: str, value: Any, indent: str, tail: str = ",") -> str:
        if isinstance(value, str):
            return _text_entry(head, value, indent, tail)
        if not isinstance(value, Part | dict | list | tuple):
            return f"{indent}{head}{value!r}{tail}"
        opening, items, closing = self._pieces(value)
        lines = [self.entry(name, item, indent + INDENT) for name, item in items]
        if not isinstance(value, WorkflowSpec) and not any("\n" in line for line in lines):
            inside = " ".join(line.lstrip(" ") for line in lines).removesuffix(",")
            line = f"{indent}{head}{opening}{inside}{closing}{tail}"
            if fits(line) or not items:
                return line
        if not items:
            return f"{indent}{head}{opening}{closing}{tail}"
        return "\n".join([f"{indent}{head}{opening}", *lines, f"{indent}{closing}{tail}"])

    def _pieces(self, value: Any) -> tuple[str, list[tuple[str, Any]], str]:
        if isinstance(value, dict):
            return "{", [(f"{literal(key)}: ", item) for key, item in value.items()], "}"
        if isinstance(value, list | tuple):
            opening, closing = "[]" if isinstance(value, list) else "()"
            return opening, [("", item) for item in value], closing
        name = "Workflow" if isinstance(value, WorkflowSpec) else type(value).__name__
        self.classes.add(name)
        fields = type(value).model_fields
        given = [key for key, field in fields.items() if getattr(value, key) != field.default]
        inherited = getattr(type(value).__base__, "model_fields", {}) if "kind" in fields else {}
        given.sort(key=lambda key: (key not in ("name", "description") and key in inherited, key == "then"))
        return f"{name}(", [(f"{key}=", getattr(value, key)) for key in given], ")"


def _text_entry(head: str, text: str, indent: str, tail: str) -> str:
    if block := triple_quoted(text):
        return f"{indent}{head}{block}{tail}"
    line = f"{indent}{head}{literal(text)}{tail}"
    pieces = _pieces_of(text, max(WIDTH - len(indent + INDENT), 30))
    if fits(line) or not (head or pieces[1:]):
        return line
    return "\n".join([f"{indent}{head}(", *(indent + INDENT + piece for piece in pieces), f"{indent}){tail}"])


def triple_quoted(text: str) -> str | None:
    lines = text.split("\n")
    tidy = all(line.isprintable() and line == line.rstrip() and fits(line + "''',") for line in lines)
    if len(lines) < 3 or not tidy or "\\" in text:
        return None
    quotes = next((mark for mark in ('"""', "'''") if mark not in text and text[-1] != mark[0]), None)
    return f"{quotes}\\\n{text}{quotes}" if quotes else None


def _pieces_of(text: str, room: int) -> list[str]:
    """Literals that together make the text, cut after words and at the ends of lines."""
    pieces = [""]
    for word in re.findall(r"[^ \n]{1,20}[ \n]?|[ \n]", text):
        if pieces[-1].endswith("\n") or (pieces[-1] and width(literal(pieces[-1] + word)) > room):
            pieces.append("")
        pieces[-1] += word
    return [literal(piece) for piece in pieces]


def literal(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    escaped = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    if not escaped.isprintable():
        escaped = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in escaped)
    return quote + escaped + quote


def width(line: str) -> int:
    return len(line) if line.isascii() else sum(1 + (east_asian_width(letter) in "WF") for letter in line)


def fits(line: str) -> bool:
    return width(line) <= WIDTH
