"""A run at a glance, folded from its events."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from . import paths
from .events import Event, Status
from .history import OUTCOMES, paid_usage


@dataclass
class Usage:
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # None once any call's price is unknown

    def add(self, usage: dict[str, Any]) -> None:
        self.model_calls += 1
        self.input_tokens += usage["input_tokens"]
        self.output_tokens += usage["output_tokens"]
        self.cost = (
            None if self.cost is None or usage["cost"] is None else round(self.cost + usage["cost"], 10)
        )


@dataclass
class NodeUsage(Usage):
    seconds: float = 0.0


@dataclass
class Summary:
    status: Status = "queued"
    output: Any = None
    answered_by: str | None = None
    error: str | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    # A sub-workflow's calls count towards the node that ran it.
    by_node: dict[str, NodeUsage] = field(default_factory=lambda: defaultdict(NodeUsage))
    # The agent with whom a conversation goes on: the one who answered for the first step.
    holder: str | None = None
    _started: dict[str, str] = field(default_factory=dict)
    _steps: dict[str, str] = field(default_factory=dict)
    _calls: set[str] = field(default_factory=set)
    _questions: dict[str, Event] = field(default_factory=dict)

    @property
    def path(self) -> list[str]:
        """The ids of the steps and of the agents handed to, as they started."""
        return list(self._started.values())

    @property
    def questions(self) -> list[Event]:
        """The effect_started events that wait for a person's answer."""
        return list(self._questions.values()) if self.status in ("running", "waiting") else []

    def to_data(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "output": self.output,
            "answered_by": self.answered_by,
            "path": self.path,
            "outputs": self.outputs,
            "usage": asdict(self.usage),
            "error": self.error,
        }

    def add(self, event: Event) -> None:
        kind = event["type"]
        if kind in ("run_started", "run_resumed"):
            self.status, self.error = "running", None
        elif kind == "run_ended":
            self.status, self.output, self.error = event["status"], event["output"], event["error"]
            self.answered_by, self.variables = event["answered_by"], event["variables"]
        elif kind == "effect_started" and event["effect"] == "person":
            self._questions[event["path"]] = event
        elif kind in OUTCOMES:
            self._count(event)
        elif kind == "node_started" and not paths.in_sub_workflow(event["path"]):
            self._start(event)
        elif kind == "node_finished":
            self._finish(event)

    def _count(self, event: Event) -> None:
        self._questions.pop(event["path"], None)
        if event["effect"] == "person":
            return
        path = event["path"]
        owner = self.by_node[paths.outer_node_of(path) if paths.in_sub_workflow(path) else event["node"]]
        owner.seconds += event["seconds"]
        if usage := paid_usage(event):
            self.usage.add(usage)
            owner.add(usage)

    def _start(self, event: Event) -> None:
        path, via = event["path"], event["via"]
        if via == "call":
            self._calls.add(path)
        elif via != "item" and self._calls.isdisjoint(paths.lineage(path)):
            self._steps[path] = via
            if "held_by" not in event:
                self._started.setdefault(path, event["node"])

    def _finish(self, event: Event) -> None:
        via = self._steps.get(event["path"])
        if via == "step" or (
            via == "handoff" and event["answered_by"] == event["node"] and event["output"] is not None
        ):
            self.outputs[event["node"]] = event["output"]
        if via and event["path"] == next(iter(self._steps)):
            self.holder = event["answered_by"]


def summarize(events: Iterable[Event]) -> Summary:
    summary = Summary()
    for event in events:
        summary.add(event)
    return summary
