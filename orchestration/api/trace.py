"""A run told line by line, for a terminal."""

import re
from collections.abc import Callable
from typing import Literal

from orchestration.engine import paths
from orchestration.engine.events import Event
from orchestration.engine.values import shorten
from orchestration.episodes.report import figure
from orchestration.spec import WorkflowSpec

Detail = Literal["minimal", "detailed"]
# A model's text must not be able to move the cursor or retitle the window.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# A participant's own start and end, which the line for its round tells.
ROUND_TURN = re.compile(r"#round\d+/[^/]+$")


def printable(text: str) -> str:
    return CONTROL_CHARACTERS.sub("", text)


def line_for(event: Event, workflow: WorkflowSpec, detail: Detail) -> str | None:
    if "path" not in event:
        return None
    path = event["path"]
    name = (lambda node_id: node_id) if paths.in_sub_workflow(path) else workflow.name_of
    who = name(event.get("node", ""))
    if ROUND_TURN.search(path) and event["type"] in ("node_started", "node_finished"):
        return None
    line = _always_told(event, who, name) or (_detail(event, who) if detail == "detailed" else None)
    depth = path.count("/#call") + path.count(f"/{paths.INSIDE}/") + path.count("/#item")
    return "  " * depth + printable(" ".join(line.split())) if line else None


def _always_told(event: Event, who: str, name: Callable[[str], str]) -> str | None:
    match event:
        case {"type": "node_started", "via": "step"} if "held_by" not in event:
            return f"{who} starts"
        case {"type": "node_started", "via": "call"}:
            return f"{name(event['source'])} calls {who}"
        case {"type": "node_started", "via": "item"}:
            return f"{who} takes item {event['index'] + 1}"
        case {"type": "handoff"}:
            return f"{who} hands off to {name(event['to'])}" + (
                f": {shorten(event['reason'])}" if event["reason"] else ""
            )
        case {"type": "node_finished", "answered_by": answered_by} if answered_by == event["node"]:
            return f"{who} is done"
        case {"type": "node_failed", "handled": True}:
            return f"{who} failed: {event['error']}"
        case {"type": "node_skipped"}:
            return f"{who} is skipped"
        case {"type": "loop_pass", "number": number} if number > 1:
            return f"Back to {who}, pass {number}"
        case {"type": "round", "actions": actions, "rewards": rewards}:
            played = {
                key: f" plays {move} and" if isinstance(move, str) else "" for key, move in actions.items()
            }
            gains = (f"{name(key)}{played[key]} gets {figure(reward)}" for key, reward in rewards.items())
            return f"Round {event['round']}: {', '.join(gains)}"
        case {"type": "belief", "belief": belief}:
            return f"{who} believes that {belief['name']} is {shorten(belief['value'])}"
        case {"type": "gate"}:
            return f"{who} scored {event['score']:g}: {'passed' if event['passed'] else 'not passed'}"
        case {"type": "guardrail", "passed": False}:
            return f"{who} broke the guardrail {', '.join(event['broken'])}"
        case {"type": "routed", "arrows": arrows} if not any(arrow["fired"] for arrow in arrows):
            return f"No arrow from {who} was taken"
        case {"type": "notice"}:
            return f"{who}: {event['text']}" if who else str(event["text"])
        case {"type": "effect_finished", "effect": "model", "outcome": {"notes": [_, *_] as notes}}:
            return f"{who}: {' '.join(notes)}"
    return None


def _detail(event: Event, who: str) -> str | None:
    match event:
        case {"type": "effect_finished", "effect": "model", "outcome": reply}:
            usage = reply["usage"]
            facts = (
                f"{reply['model']}, {usage['input_tokens']} tokens in, "
                f"{usage['output_tokens']} out, {event['seconds']:.2f} s"
            )
            thinking = f" Thinking: {shorten(reply['thinking'])}" if reply["thinking"] else ""
            said = [
                shorten(reply["text"]),
                *(f"{call['name']}({shorten(call['arguments'])})" for call in reply["tool_calls"]),
            ]
            return f"{who} ({facts}){thinking} Reply: {' '.join(said)}"
        case {"type": "effect_finished"}:
            return f"{who} ({event['effect']}, {event['seconds']:.2f} s): {shorten(event['outcome'])}"
        case {"type": "routed", "arrows": arrows}:
            return "; ".join(
                f"{arrow['condition']} is {str(arrow['fired']).lower()}"
                for arrow in arrows
                if "condition" in arrow
            )
    return None
