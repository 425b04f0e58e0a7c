"""The player's HTML, the same for a live run, a past run and the viewer. static/player brings it to life."""

import re
import time
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from orchestration.engine.events import Event
from orchestration.episodes.report import is_simulated
from orchestration.spec.workflow import WorkflowSpec

from .icons import icon
from .privacy import public_events, public_workflow
from .sheets import sheets_of
from .svg import draw

__all__ = ["player_html", "present", "public_events", "public_workflow"]

# Beyond this many characters of Markdown, steps' answers show as typed, so that a long run opens quickly.
MARKDOWN_BUDGET = 60_000
COST_OF_ANY_RENDERING = 300
LOOKS_LIKE_MARKDOWN = re.compile(r"[*_`#|\[~]|<\w+:|^\s*(?:[-+>]|\d+[.)])\s", re.MULTILINE)
NOT_SHOWN = {"workflow", "hash", "html"}
SPEEDS = (0.5, 1, 2, 4, 16)
STATE_ICONS = {
    "now": "circle-dot",
    "waiting": "clock",
    "asking": "user",
    "done": "check",
    "reused": "history",
    "failed": "x",
    "stopped": "circle-stop",
}


def present(events: Iterable[Event]) -> list[Event]:
    """Events for the browser. Markdown in an `output` also comes as sanitised `html`, in its shape."""
    from .markdown import render

    budget = MARKDOWN_BUDGET

    def html_of(output: Any) -> Any:
        nonlocal budget
        if budget <= 0:
            return None
        if isinstance(output, list):
            return [html_of(item) for item in output]
        if isinstance(output, dict):
            return {key: html_of(item) for key, item in output.items()}
        if not (isinstance(output, str) and LOOKS_LIKE_MARKDOWN.search(output)):
            return None
        budget -= len(output) + COST_OF_ANY_RENDERING
        return render(output)

    shown = []
    for original in events:
        event = {key: value for key, value in original.items() if key not in NOT_SHOWN}
        if event["type"] == "run_ended":
            budget = max(budget, MARKDOWN_BUDGET // 2)
        if is_simulated(output := event.get("output")):
            # Its figures are in the events of its rounds.
            event |= {"output": output["summary"], "rounds": output["rounds"]}
        elif html := html_of(output):
            event["html"] = html
        shown.append(event)
    return shown


def player_html(
    workflow: WorkflowSpec,
    events: Sequence[Event] | None,
    *,
    live_url: str | None = None,
    actions_url: str | None = None,
    status: str | None = None,
    note: str = "",
    public: bool = False,
    settings: bool = False,
) -> str:
    """With `events` None, the drawing alone. `public` leaves out prompts and variables, as must its URL."""
    if public:
        workflow, events = public_workflow(workflow), events and public_events(events)
    data = {
        "run": events is not None,
        "events": present(events or ()),
        "status": status or _status_of(events or ()),
        "age": max(0, time.time() - events[-1]["t"]) if events and live_url else 0,
        "sheets": sheets_of(workflow, settings=settings or events is None),
        "icons": {state: icon(name, 12, at=(7, 4)) for state, name in STATE_ICONS.items()},
        "live": live_url,
        "actions": actions_url,
        "note": note,
        "public": public,
    }
    # With no "<" in it, nothing in the data can end its element.
    script = orjson.dumps(data).replace(b"<", rb"\u003c").decode()
    head, deck = ("", "") if events is None else (HEAD, _deck())
    return (
        f'<div class="player">{head}{_stage(workflow)}{deck}<div class="player-side"></div>'
        f'<script type="application/json" class="player-data">{script}</script></div>'
    )


def _status_of(events: Sequence[Event]) -> str:
    last = next((event for event in reversed(events) if event["type"].startswith("run_")), None)
    return str(last.get("status", "running")) if last else "queued"


HEAD = (
    '<div class="player-head"><div class="player-line"><span class="player-status" role="status"></span>'
    '<span class="player-facts"></span></div><div class="player-answer"></div></div>'
)


def _button(attributes: str, label: str, *icons: str, key: str = "") -> str:
    tip = f"{label} ({key})" if key else label
    inside = "".join(map(icon, icons))
    return f'<button type="button" {attributes} aria-label="{label}" title="{tip}">{inside}</button>'


def _stage(workflow: WorkflowSpec) -> str:
    zooms = (("out", "Zoom out", "minus"), ("in", "Zoom in", "plus"), ("fit", "Fit the drawing", "scan"))
    buttons = "".join(_button(f'data-zoom="{name}"', label, symbol) for name, label, symbol in zooms)
    return (
        '<div class="player-stage">'
        f'<div class="player-drawing">{draw(workflow)}</div><div class="player-zoom">{buttons}</div>'
        '<nav class="player-crumbs" aria-label="The part of the run that is open" hidden></nav>'
        '<div class="player-legend"><span class="p-handoff">hands off</span>'
        '<span class="p-call">calls</span><span class="p-then">then</span></div></div>'
    )


def _deck() -> str:
    def control(name: str, label: str, *icons: str, key: str = "") -> str:
        return _button(f'class="p-button" data-control="{name}"', label, *icons, key=key)

    speeds = "".join(
        f'<option value="{speed}"{" selected" * (speed == 1)}>{speed}×</option>' for speed in SPEEDS
    )
    return "".join(
        [
            '<div class="player-deck"><div class="player-controls">',
            control("first", "Go to the start", "skip-back", key="Home"),
            control("back", "Step back", "chevron-left", key="Left arrow"),
            control("play", "Play", "play", "pause", key="Space"),
            control("forward", "Step forward", "chevron-right", key="Right arrow"),
            control("last", "Go to the end", "skip-forward", key="End"),
            f'<select class="p-button" data-control="speed" aria-label="Speed">{speeds}</select>',
            '<span data-control="caption"></span><span data-control="time"></span>',
            control("link", "Copy a link to this moment", "link"),
            '</div><input type="range" data-control="slider" min="0" max="0" aria-label="Step">',
            '<div class="player-timeline" role="group" aria-label="Timeline" tabindex="0"></div></div>',
        ]
    )
