"""What a workflow or an agent believes about the world and about other agents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from orchestration.errors import BadInput
from orchestration.spec import Agent, WorkflowSpec

# The owner of the beliefs that all agents see, and what a belief about no agent is about.
SHARED = WORLD = ""
DEFAULT_DECAY = 0.95

Entry = dict[str, Any]
"""A belief as the journal holds it: owner, about, name, value, confidence, source and step."""
ENTRY_KEYS = ("owner", "about", "name", "value", "confidence", "source", "step")


class Beliefs:
    """One owner's beliefs. A new observation replaces the earlier one of the same name."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, str], dict[str, Any]] = {}

    def observe(
        self, name: str, value: Any, confidence: float = 1.0, source: str = "observation", step: int = 0
    ) -> None:
        self.observe_agent(WORLD, name, value, confidence, source, step)

    def observe_agent(
        self,
        about: str,
        name: str,
        value: Any,
        confidence: float = 1.0,
        source: str = "communication",
        step: int = 0,
    ) -> None:
        _require_share("A confidence", confidence)
        self._held[about, name] = {"value": value, "confidence": confidence, "source": source, "step": step}

    def decay(self, factor: float = DEFAULT_DECAY) -> None:
        _require_share("A decay factor", factor)
        for held in self._held.values():
            held["confidence"] *= factor

    def snapshot(self) -> dict[str, Any]:
        """{world: {name: belief}, agents: {agent: {name: belief}}}"""
        by_subject: dict[str, dict[str, Any]] = defaultdict(dict)
        for (about, name), held in self._held.items():
            by_subject[about][name] = dict(held)
        return {"world": by_subject.pop(WORLD, {}), "agents": dict(by_subject)}

    def __iter__(self) -> Iterator[Entry]:
        return ({"about": about, "name": name, **held} for (about, name), held in self._held.items())


class Minds(defaultdict[str, Beliefs]):
    """Everyone's beliefs, by owner."""

    def __init__(self, entries: Iterable[Mapping[str, Any]] = ()) -> None:
        super().__init__(Beliefs)
        self.add(entries)

    def add(self, entries: Iterable[Mapping[str, Any]]) -> None:
        for entry in entries:
            self[entry["owner"]].observe_agent(*(entry[key] for key in ENTRY_KEYS[1:]))

    def decay(self, factor: float = DEFAULT_DECAY) -> None:
        for beliefs in self.values():
            beliefs.decay(factor)

    def entries(self) -> list[Entry]:
        return [{"owner": owner, **entry} for owner, beliefs in self.items() for entry in beliefs]


def starting_entries(workflow: WorkflowSpec, *only: str) -> list[Entry]:
    """The beliefs that the workflow starts with: everyone's, or those of the owners named."""
    holders = {owner: workflow.nodes.get(owner, workflow) for owner in only or (SHARED, *workflow.nodes)}
    return [
        {"owner": owner, **dict(belief)}
        for owner, holder in holders.items()
        if isinstance(holder, Agent | WorkflowSpec)
        for belief in holder.starting_beliefs
    ]


def _require_share(what: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise BadInput(f"{what} must be from 0 to 1, not {value}.")
