"""Runs drawn over their workflow: two paths side by side, or where many runs went, paid and failed."""

from collections.abc import Iterable, Mapping

from orchestration.engine.events import Event
from orchestration.spec.base import START
from orchestration.spec.workflow import WorkflowSpec
from orchestration.wording import counted

from .svg import draw, links_of
from .tally import Tally, dollars


def draw_comparison(
    workflow: WorkflowSpec,
    first: Iterable[Event],
    second: Iterable[Event],
    renamed: Mapping[str, str] = {},
) -> str:
    """Drawn on the second run's workflow. What only one run reached is marked, and the rest is dimmed."""
    earlier = Tally().add(first)
    one = _counts(workflow, Tally().include(earlier.to_data(), earlier.ids_in(workflow, renamed)))
    other = _counts(workflow, Tally().add(second))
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
        cost, tokens, failures = tally.dollars.get(node), tally.tokens[node], tally.failures[node]
        spent = dollars(cost) if cost else counted(tokens, "token") if tokens else ""
        badges[node] = " · ".join(
            filter(None, [f"{counts[node]:,}×", spent, f"{failures:,} failed" if failures else ""])
        )
        marks[node] = "failing" if failures else ""
    return draw(workflow, marks=marks, badges=badges)


def draw_coverage(workflow: WorkflowSpec, tally: Tally) -> str:
    """Marks the nodes and arrows that no test case reached."""
    missed = [key for key, count in _counts(workflow, tally).items() if not count]
    return draw(workflow, marks=dict.fromkeys(missed, "untested"), badges=dict.fromkeys(missed, "no case"))


def _counts(workflow: WorkflowSpec, tally: Tally) -> dict[str, int]:
    """The journal has no event for an arrow from Start: every run takes it."""
    arrows = {
        link.id: tally.runs if link.source == START else tally.counts[link.id] for link in links_of(workflow)
    }
    return {node: tally.counts[node] for node in workflow.nodes} | arrows
