"""Fills a tool's templates so that values stay values, and secrets stay out of the journal."""

import json
import re
from collections.abc import Callable, Mapping
from secrets import token_hex
from typing import Any, NamedTuple
from urllib.parse import quote

from orchestration.errors import Failure

from . import secrets
from .secrets import Secret

Render = Callable[[str], str]
_EXPRESSION = re.compile(r"""\{\{(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^"'])*?\}\}""", re.DOTALL)
_ESCAPE = re.compile(r"\\.", re.DOTALL)
# As templates spell them.
_YES_NO = {"True": "true", "False": "false"}


class Piece(NamedTuple):
    text: str
    # Whether a template put it there, and so whether it has to be escaped.
    inserted: bool
    secret: str = ""


Pieces = list[Piece]


def fill(template: str, render: Render) -> Pieces:
    """Renders a template once, keeping apart what was typed, what was inserted and where secrets go."""
    if "{" not in template:
        return [Piece(template, False)]
    # No value can imitate marks that are drawn afresh each time.
    opens, closes = token_hex(16), token_hex(16)
    marks = {name: token_hex(16) for name in secrets.names_in([template])}
    named = {mark: name for name, mark in marks.items()}

    def marked(found: re.Match[str]) -> str:
        secret = secrets.REFERENCE.fullmatch(found[0])
        return marks[secret[1]] if secret else f"{opens}{found[0]}{closes}"

    pieces, depth = [], 0
    for part in re.split(f"({'|'.join([opens, closes, *named])})", render(_EXPRESSION.sub(marked, template))):
        if part in named:
            pieces.append(Piece(secrets.placeholder(named[part]), True, named[part]))
        elif part in (opens, closes):
            depth += 1 if part == opens else -1
        else:
            pieces.append(Piece(part, depth > 0))
    return pieces


def is_lone(template: str) -> bool:
    """Whether a template is one value and nothing else, like {{ count }}."""
    expressions = _EXPRESSION.findall(template)
    return expressions == [template.strip()] and not secrets.names_in([template])


def typed(template: str, render: Render) -> Any:
    """A lone value keeps its type, so that a number is sent as a number. Anything else is text."""
    if not is_lone(template):
        return render(template)
    return json.loads(render(f"{{{{ ({template.strip()[2:-2].strip('-')}) | tojson }}}}"))


def revealed(pieces: Pieces, known: Mapping[str, Secret]) -> Pieces:
    return [piece._replace(text=known[piece.secret].value) if piece.secret else piece for piece in pieces]


def as_text(pieces: Pieces) -> str:
    return "".join(piece.text for piece in pieces)


def as_header(pieces: Pieces) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", as_text(pieces)).strip()


def as_form(pieces: Pieces) -> str:
    return "".join(quote(piece.text, safe="") if piece.inserted else piece.text for piece in pieces)


def as_url(pieces: Pieces) -> str:
    """A value that begins the address is taken as an address. Any other stays inside its own part."""
    url = ""
    for piece in pieces:
        if not piece.inserted or not url.strip():
            url += piece.text.strip() if piece.inserted else piece.text
        elif piece.text in (".", "..") and "?" not in url:
            raise Failure(f"“{piece.text}” cannot be put into an address, where it would name another page.")
        else:
            url += quote(piece.text, safe="")
    return url.strip()


def as_json(pieces: Pieces) -> str:
    """Inside quotation marks a value is escaped. Outside, it becomes exactly one JSON value."""
    parts, quoted = [], False
    for piece in pieces:
        if not piece.inserted:
            parts.append(piece.text)
            quoted ^= _ESCAPE.sub("", piece.text).count('"') % 2 == 1
        else:
            parts.append(json.dumps(piece.text)[1:-1] if quoted else _json_value(piece.text))
    return "".join(parts)


def _json_value(text: str) -> str:
    try:
        return json.dumps(json.loads(_YES_NO.get(text, text)), allow_nan=False)
    except (ValueError, RecursionError):
        return json.dumps(text)
