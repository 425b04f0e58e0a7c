"""The SVG of one card. Its size is fixed, and its text is fitted to it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestration.spec.base import START
from orchestration.spec.workflow import WorkflowSpec
from orchestration.wording import counted

from .facts import about, facts
from .icons import icon
from .layout import CARD_HEIGHT, CARD_WIDTH, Box
from .text import escape, width_of, wrap

if TYPE_CHECKING:
    from orchestration.spec.checks import Problem

EMBLEMS = {
    "python": ("code", "green"),
    "program": ("terminal", "grey"),
    "http": ("globe", "teal"),
    "mcp": ("plug", "teal"),
    "person": ("user", "amber"),
    "decision": ("split", "grey"),
    "workflow": ("workflow", "pink"),
    "fixed": ("repeat", "indigo"),
}
AGENT_COLOURS = ("teal", "pink", "indigo", "green")
FOCUSABLE = ' tabindex="0" role="button"'
NAME_LEFT, TEXT_LEFT, RIGHT = 46, 13, CARD_WIDTH - 10


def card(
    workflow: WorkflowSpec,
    node_id: str,
    box: Box,
    *,
    problems: "Sequence[Problem]" = (),
    mark: str = "",
    badge: str = "",
    editable: bool = False,
    small: bool = False,
) -> str:
    node, name = workflow.nodes[node_id], workflow.name_of(node_id)
    heading, name_lines = _heading(name)
    parts = [_outline(box, 12), _emblem(node.kind, node_id, name), heading]
    if node.for_each:
        parts.insert(0, f'<rect class="box" x="5" y="5" width="{box.width}" height="{box.height}" rx="12"/>')
    access = ""
    if not small:
        description = about(node, workflow)
        if name_lines < 3:
            parts.append(_line("about", description, 12, 58))
        parts.append(_line("facts", facts(node, workflow), 11, 78))
        label = f"{name}, {node.noun}"
        if problems:
            label += f", {counted(len(problems), 'problem')}"
            parts.append(_problem_count(problems))
        if badge:
            label += f", {badge}"
            width = min(width_of(badge, 11) + 18, CARD_WIDTH)
            parts.append(
                pill(
                    "badge",
                    wrap(badge, 11, CARD_WIDTH - 12),
                    Box(CARD_WIDTH / 2 - width / 2, CARD_HEIGHT - 7, width, 20),
                )
            )
        # The title is both the tooltip and the accessible name.
        tip = "\n".join([label, description[:300], *(problem.message for problem in problems)])
        parts.insert(0, f"<title>{escape(tip)}</title>")
        access = FOCUSABLE
    if editable:
        parts.append(_handle(box, workflow))
    style = escape(f"node {mark}".strip())
    placed = ' data-placed=""' if node.position else ""
    return (
        f'<g class="{style}" data-node="{escape(node_id)}" data-kind="{node.kind}"{placed} '
        f'transform="translate({box.x:g} {box.y:g})"{access}>{"".join(parts)}</g>'
    )


def start_card(workflow: WorkflowSpec, box: Box, *, editable: bool) -> str:
    access = FOCUSABLE if editable else ""
    return (
        f'<g class="start" data-start="{START}" transform="translate({box.x:g} {box.y:g})"{access}>'
        f'{_outline(box, 17)}<text x="{box.width / 2:g}" y="21.5">Start</text>'
        f"{_handle(box, workflow) if editable else ''}</g>"
    )


def missing_card(node_id: str, box: Box) -> str:
    """Stands where an arrow points at nobody, so that the arrow can still be seen and mended."""
    return (
        f'<g class="missing" data-missing="{escape(node_id)}" transform="translate({box.x:g} {box.y:g})">'
        f"{_outline(box, 12)}{_line('name', node_id, 14, 40)}"
        f"{_line('about', 'There is no such node', 12, 62)}</g>"
    )


def pill(style: str, lines: Sequence[str], box: Box) -> str:
    middle = box.x + box.width / 2
    spans = "".join(
        f'<tspan x="{middle:.0f}" y="{box.y + 14 + 13 * row:.0f}">{escape(line)}</tspan>'
        for row, line in enumerate(lines)
    )
    return (
        f'<g class="{style}"><rect x="{box.x:.0f}" y="{box.y:.0f}" width="{box.width:.0f}" '
        f'height="{box.height:.0f}" rx="10"/><text>{spans}</text></g>'
    )


def _outline(box: Box, radius: int) -> str:
    return f'<rect class="box" width="{box.width}" height="{box.height}" rx="{radius}"/>'


def _line(style: str, text: str, size: int, y: int) -> str:
    [fitted] = wrap(text, size, RIGHT - TEXT_LEFT)
    return f'<text class="{style}" x="{TEXT_LEFT}" y="{y}">{escape(fitted)}</text>'


def _heading(name: str) -> tuple[str, int]:
    """A long name is set smaller, and a very long one also takes the description's line."""
    room = RIGHT - NAME_LEFT
    if width_of(name, 14.2) <= room:
        return f'<text class="name" x="{NAME_LEFT}" y="30">{escape(name)}</text>', 1
    lines = wrap(name, 12.2, room, 4)
    top, step = {1: (29, 0), 2: (22, 14), 3: (24, 16), 4: (20, 14)}[len(lines)]
    spans = "".join(
        f'<tspan x="{NAME_LEFT}" y="{top + step * row}">{escape(line)}</tspan>'
        for row, line in enumerate(lines)
    )
    return f'<text class="name long">{spans}</text>', len(lines)


def _emblem(kind: str, node_id: str, name: str) -> str:
    initial = next((letter.upper()[0] for letter in name if letter.isalnum()), "")
    symbol, colour = EMBLEMS.get(kind) or (
        "bot",
        AGENT_COLOURS[(ord(node_id[0]) + len(node_id)) % len(AGENT_COLOURS)],
    )
    inside = (
        f'<text x="25" y="29.5">{initial}</text>'
        if kind == "agent" and initial
        else icon(symbol, at=(17, 17))
    )
    tile = '<rect class="tile" x="12" y="12" width="26" height="26" rx="8"/>'
    return f'<g class="emblem {colour}">{tile}{inside}</g>'


def _problem_count(problems: "Sequence[Problem]") -> str:
    severity = "error" if any(problem.severity == "error" for problem in problems) else "warning"
    return (
        f'<g class="badge problems {severity}" transform="translate({CARD_WIDTH - 54} -10)">'
        f'<rect width="42" height="20" rx="10"/>{icon("triangle-alert", 12, at=(7, 4))}'
        f'<text x="28" y="14">{len(problems)}</text></g>'
    )


def _handle(box: Box, workflow: WorkflowSpec) -> str:
    x, y = (box.width, box.height / 2) if workflow.direction == "LR" else (box.width / 2, box.height)
    return (
        f'<g class="handle" transform="translate({x:g} {y:g})"><circle r="10"/><path d="M-4 0h8M0 -4v8"/></g>'
    )
