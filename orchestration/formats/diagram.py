"""Turns the boxes and lines of a Mermaid or DOT diagram into a skeleton to fill in."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestration.spec import MAX_ARROWS, MAX_NODES, NODE_TYPES

from .draft import Draft, template
from .reading import BadFile, Loaded

ARROW_WORDS = {"calls": "calls", "handoffs": "hands off"}
NAMES_ARROW = re.compile(r"(calls|hands off)(?: to)?(?:: (.*))?", re.DOTALL)
START_WORDS, END_WORDS = ("start", "begin"), ("end", "stop", "done", "finish")


@dataclass
class Box:
    label: str
    kind: str = "agent"


class Line(NamedTuple):
    source: str
    target: str
    label: str
    dotted: bool


@dataclass
class Diagram:
    name: str = ""
    direction: str = "TB"
    boxes: dict[str, Box] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    draft: Draft = field(default_factory=Draft)

    def box(self, key: str, line: int) -> Box:
        if key not in self.boxes and len(self.boxes) > MAX_NODES:
            raise BadFile(f"A workflow can have at most {MAX_NODES:,} nodes.", line)
        return self.boxes.setdefault(key, Box(key))

    def join(
        self, sources: Sequence[str], targets: Sequence[str], label: str, dotted: bool, line: int
    ) -> None:
        if len(self.lines) + len(sources) * len(targets) > MAX_ARROWS:
            raise BadFile(f"A workflow can have at most {MAX_ARROWS:,} arrows.", line)
        self.lines += [Line(source, target, label, dotted) for source in sources for target in targets]


def plain_text(markup: str) -> str:
    """A label without its formatting. Other angle brackets are text."""
    spaced = re.sub(r"<(br|hr)\b[^<>]*>", " ", markup, flags=re.IGNORECASE)
    tags = r"</?(p|b|i|u|em|strong|small|span|div|font|table|tr|td|sub|sup)\b[^<>]*>"
    return " ".join(html.unescape(re.sub(tags, "", spaced, flags=re.IGNORECASE)).split())


def kind_among(classes: str) -> str | None:
    return next((word for word in classes.split() if word in NODE_TYPES), None)


def skeleton(diagram: Diagram) -> Loaded:
    draft, boxes = diagram.draft, diagram.boxes
    leaving: dict[str, list[Line]] = defaultdict(list)
    for line in dict.fromkeys(diagram.lines):
        leaving[line.source].append(line)
    entered = {line.target for line in diagram.lines if line.target != line.source}
    words = {key: box.label.strip("_").lower() for key, box in boxes.items()}
    starts = [key for key in boxes if words[key] in START_WORDS and key in leaving and key not in entered]
    starts = [key for key in starts if not _choices(leaving[key], boxes[key])]
    ends = {key for key in boxes if words[key] in END_WORDS and key in entered and key not in leaving}
    ids = {}
    for key, box in boxes.items():
        if key not in starts and key not in ends:
            kind = "decision" if key == "__start__" else box.kind
            wanted = key if len(key) > 2 and not re.fullmatch(r"n\d+", key) else box.label
            ids[key] = draft.add(wanted, kind=kind, name="Start" if key == "__start__" else box.label)
    if not ids:
        raise BadFile("This diagram has no steps in it.")
    for key, node_id in list(ids.items()):
        _wire(draft, node_id, leaving[key], boxes[key], ids)
    first = [ids[line.target] for key in starts for line in leaving[key] if line.target in ids]
    first = first or [ids[key] for key in boxes if key in ids and key not in entered]
    draft.data |= {"name": diagram.name, "direction": diagram.direction, "start": first}
    draft.note("A diagram gives only names and arrows. Fill in what each step should do.")
    return draft.finish()


def _choices(lines: list[Line], box: Box) -> list[Line]:
    """The lines out of a box of which only one is meant to be taken."""
    lines = [line for line in lines if not NAMES_ARROW.fullmatch(line.label)]
    if len(lines) > 1 and (box.kind == "decision" or sum(bool(line.label) for line in lines) > 1):
        return lines
    dotted = [line for line in lines if line.dotted]
    return dotted if len(dotted) > 1 else []


def _wire(draft: Draft, node_id: str, lines: list[Line], box: Box, ids: dict[str, str]) -> None:
    node = draft.nodes[node_id]
    choices = _choices(lines, box)
    chosen = set(choices)
    for line in lines:
        if line in chosen or line.target not in ids:
            continue
        if node["kind"] == "agent" and (named := NAMES_ARROW.fullmatch(line.label)):
            kind = "calls" if named[1] == "calls" else "handoffs"
            draft.link(node_id, ids[line.target], kind, when=named[2] or "")
        else:
            draft.link(node_id, ids[line.target], when=line.label)
    if not choices:
        return
    name = node.get("name", node_id)
    onward = [line for line in choices if line.target in ids]
    others = [draft.nodes[ids[line.target]]["kind"] for line in onward if ids[line.target] != node_id]
    if node["kind"] == "agent" and others == ["agent"] * len(onward):
        node["must_hand_off"] = len(onward) == len(choices)
        for line in onward:
            draft.link(node_id, ids[line.target], "handoffs", when=line.label)
        draft.note(f"“{name}” has a choice of arrows, so they became handoffs: its model picks one.")
        return
    chooser = node_id
    if node["kind"] != "decision":
        chooser = draft.add(f"after {node_id}", kind="decision", name="What next?")
        draft.link(node_id, chooser)
    draft.nodes[chooser]["choose"] = template(draft.nodes[chooser].get("name", chooser))
    for line in choices:
        target = ids.get(line.target) or draft.add("end", kind="decision", name="End")
        draft.link(chooser, target, when=line.label or draft.nodes[target].get("name", target))
    draft.note(f"A model picks the way on from “{name}”. Give the arrows conditions to decide by rule.")
