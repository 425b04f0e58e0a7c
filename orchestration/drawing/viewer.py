"""The viewer: one HTML file that shows a workflow, or plays a run, with no server and no network."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from orchestration.assets import folder
from orchestration.engine.events import Event
from orchestration.formats.keys import drop_keys, without_keys
from orchestration.spec.workflow import WorkflowSpec

from .player import player_html
from .text import escape

STYLES = ("drawing/theme.css", "drawing/drawing.css", "player/player.css", "player/viewer.css")
IMPORT = re.compile(r'^import \{[\w,\s]+\} from "(.+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def viewer_html(
    workflow: WorkflowSpec, events: Sequence[Event] | None = None, *, public: bool = False
) -> str:
    """`public` leaves out prompts, instructions and variables."""
    workflow = without_keys(workflow).workflow
    events = events and drop_keys(list(events), [])
    style, script = _style(), _script()
    policy = (
        f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    name = escape(workflow.name or "Workflow")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta http-equiv="x-dns-prefetch-control" content="off"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{name} · Callsheet</title><style>{style}</style></head><body>"
        f'<header><strong>Callsheet</strong><span>/</span><h1 dir="auto">{name}</h1></header>'
        f"<main>{player_html(workflow, events, public=public, settings=not public)}</main>"
        f'<script type="module">{script}</script></body></html>\n'
    )


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


@cache
def _style() -> str:
    rules = "".join((folder("static") / name).read_text(encoding="utf-8") for name in STYLES)
    return re.sub(r"@font-face \{.*?\}", "", rules, flags=re.DOTALL)


@cache
def _script() -> str:
    """The player's modules as one script. Each keeps its own scope; exported names must be unique."""
    modules: dict[Path, str] = {}

    def include(path: Path) -> None:
        if path in modules:
            return
        source = path.read_text(encoding="utf-8")
        for imported in IMPORT.findall(source):
            include((path.parent / imported).resolve())
        names = ", ".join(name for _, name in EXPORT.findall(source))
        body = EXPORT.sub(r"\1", IMPORT.sub("", source))
        modules[path] = f"const {{{names}}} = (() => {{\n{body}return {{{names}}};\n}})();\n"

    include(folder("static") / "player/main.js")
    return "".join(modules.values())
