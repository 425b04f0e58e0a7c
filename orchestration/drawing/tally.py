"""Where runs went, paid and failed, in figures that can be stored, added up and moved to a later drawing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestration.engine.events import Event
from orchestration.engine.history import paid_usage
from orchestration.engine.paths import lineage
from orchestration.spec.workflow import WorkflowSpec


@dataclass
class Tally:
    """Figures by node or edge id, for runs of one revision."""

    runs: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    dollars: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    # Where each arrow led. An edge id is only a place in a list, which may hold another arrow later.
    targets: dict[str, str] = field(default_factory=dict)

    def add(self, events: Iterable[Event]) -> "Tally":
        """Counts one run. What a sub-workflow spends goes to the node that runs it."""
        self.runs += 1
        nodes: dict[str, str] = {}
        failed_at = None
        for event in events:
            outer, inside, _ = f"{event.get('path', '')}/".partition("/#in/")
            match event["type"]:
                case "effect_finished" if usage := paid_usage(event):
                    node = _node_at(outer, nodes)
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
                        self._take(event["edge"], event["node"])
                case "handoff":
                    self._take(event["edge"], event["to"])
                case "routed":
                    for arrow in event["arrows"]:
                        if arrow["fired"]:
                            self._take(arrow["edge"], arrow["to"])
                case "run_ended":
                    failed_at = event.get("error_node") if event["status"] == "failed" else None
        if failed_at:
            self.failures[failed_at] += 1
        return self

    def to_data(self) -> dict[str, Any]:
        return vars(self)

    def include(self, data: Mapping[str, Any], ids: Mapping[str, str] | None = None) -> "Tally":
        """Adds another tally's data. With `ids`, only what they list, and under the id that they give."""
        self.runs += data["runs"]
        for name in ("counts", "failures", "tokens", "dollars"):
            figures = getattr(self, name)
            for key, figure in data[name].items():
                if now := key if ids is None else ids.get(key):
                    figures[now] += figure
        if ids is None:
            self.targets |= data["targets"]
        return self

    def ids_in(self, workflow: WorkflowSpec, renamed: Mapping[str, str]) -> dict[str, str]:
        """The id that each counted node and arrow has in a later drawing. What is gone is left out."""
        ids = {key: now for key in self.counts if (now := renamed.get(key, key)) in workflow.nodes}
        alike: dict[tuple[str, str, str], dict[int, str]] = defaultdict(dict)
        for edge in workflow.edges():
            alike[edge.kind, edge.source, edge.arrow.to][edge.place] = edge.id
        for key, target in self.targets.items():
            kind, place, source = key.split(":", 2)
            if arrows := alike[kind, renamed.get(source, source), renamed.get(target, target)]:
                ids[key] = arrows.get(int(place)) or next(iter(arrows.values()))
        return ids

    def _take(self, edge: str, target: str) -> None:
        self.counts[edge] += 1
        self.targets[edge] = target


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _node_at(path: str, nodes: dict[str, str]) -> str:
    return next((nodes[outer] for outer in lineage(path) if outer in nodes), "")
