"""Runs drawn over their workflow: two paths side by side, or where many runs went, paid and failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from orchestration.engine.events import Event
from orchestration.engine.paths import lineage
from orchestration.spec.base import START
from orchestration.spec.workflow import WorkflowSpec

from .svg import draw, links_of
from .text import counted


@dataclass
class Tally:
    """Figures by node or edge id. Build one from journals with `add`, or fill it from stored totals."""

    runs: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    dollars: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, events: Iterable[Event]) -> "Tally":
        """Counts one run. What a sub-workflow spends goes to the node that runs it."""
        self.runs += 1
        nodes: dict[str, str] = {}
        failed_at = None
        for event in events:
            outer, inside, _ = f"{event.get('path', '')}/".partition("/#in/")
            match event["type"]:
                case "effect_finished" if event["effect"] == "model" and not event.get("reused"):
                    node, usage = _node_at(outer, nodes), event["outcome"]["usage"]
                    self.tokens[node] += usage["input_tokens"] + usage["output_tokens"]
                    self.dollars[node] += usage["cost"] or 0
                case _ if inside:
                    pass
                case "node_started" if event["path"] not in nodes:
                    nodes[event["path"]] = event["node"]
                    if (
                        event["via"] != "item"
                        or _node_at(event["path"].rpartition("/")[0], nodes) != event["node"]
                    ):
                        self.counts[event["node"]] += 1
                    if event.get("edge") and event["via"] != "handoff":
                        self.counts[event["edge"]] += 1
                case "handoff":
                    self.counts[event["edge"]] += 1
                case "routed":
                    self.counts.update(arrow["edge"] for arrow in event["arrows"] if arrow["fired"])
                case "run_ended":
                    failed_at = event.get("error_node") if event["status"] == "failed" else None
        if failed_at:
            self.failures[failed_at] += 1
        return self


def _node_at(path: str, nodes: dict[str, str]) -> str:
    return next((nodes[outer] for outer in lineage(path) if outer in nodes), "")


def draw_comparison(workflow: WorkflowSpec, first: Iterable[Event], second: Iterable[Event]) -> str:
    """What only one run reached is marked first-only or second-only, and what neither did is dimmed."""
    one, other = (_counts(workflow, Tally().add(events)) for events in (first, second))
    styles = {(True, True): "both", (True, False): "first-only", (False, True): "second-only"}
    marks = {key: styles.get((one[key] > 0, other[key] > 0), "unused") for key in one}
    words = {"first-only": "first run only", "second-only": "second run only"}
    badges = {
        key: words.get(marks[key]) or f"{one[key]:,}× and {other[key]:,}×"
        for key in workflow.nodes
        if one[key] != other[key]
    }
    return draw(workflow, marks=marks, badges=badges)


def draw_overlay(workflow: WorkflowSpec, tally: Tally) -> str:
    """How often each arrow was taken, and each node's runs, spending and failures."""
    counts = _counts(workflow, tally)
    marks = {key: "unused" for key, count in counts.items() if not count}
    badges = {}
    for link in links_of(workflow):
        if link.source != START and counts[link.id]:
            badges[link.id] = f"{counts[link.id]:,}×"
            marks[link.id] = "busy" if 2 * counts[link.id] > tally.runs else ""
    for node in filter(counts.get, workflow.nodes):
        dollars, tokens, failures = tally.dollars.get(node), tally.tokens[node], tally.failures[node]
        spent = (
            f"${dollars:,.{2 if dollars >= 0.1 else 4}f}"
            if dollars
            else counted(tokens, "token")
            if tokens
            else ""
        )
        badges[node] = " · ".join(
            filter(None, [f"{counts[node]:,}×", spent, f"{failures:,} failed" if failures else ""])
        )
        marks[node] = "failing" if failures else ""
    return draw(workflow, marks=marks, badges=badges)


def _counts(workflow: WorkflowSpec, tally: Tally) -> dict[str, int]:
    """The journal has no event for an arrow from Start: every run takes it."""
    arrows = {
        link.id: tally.runs if link.source == START else tally.counts[link.id] for link in links_of(workflow)
    }
    return {node: tally.counts[node] for node in workflow.nodes} | arrows
