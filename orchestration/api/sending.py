"""Messages sent to a workflow's agents one at a time, and what each agent keeps between them."""

import tracemalloc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from orchestration.engine.beliefs import Minds, starting_entries
from orchestration.llm.types import Message
from orchestration.spec import WorkflowSpec

from .result import Result


@dataclass
class Profile:
    """One agent's part in all that was sent, as the receiver or as a colleague."""

    calls: int = 0  # to its model
    seconds: float = 0.0
    history: list[Message] = field(default_factory=list)
    # Net bytes allocated during its sends. None unless every one was traced and overlapped no other.
    memory: int | None = 0


@dataclass(eq=False)
class _Measurement:
    before: int | None


_under_way: set[_Measurement] = set()


def _allocated() -> int | None:
    return tracemalloc.get_traced_memory()[0] if tracemalloc.is_tracing() else None


class Correspondence:
    def __init__(self, workflow: WorkflowSpec) -> None:
        self.minds = Minds(starting_entries(workflow))
        self.profiles: dict[str, Profile] = defaultdict(Profile)

    @contextmanager
    def measuring(self, agent: str) -> Iterator[None]:
        _under_way.add(own := _Measurement(_allocated()))
        if len(_under_way) > 1:
            for overlapping in list(_under_way):
                overlapping.before = None
        try:
            yield
        finally:
            _under_way.remove(own)
            profile, after = self.profiles[agent], _allocated()
            if profile.memory is None or own.before is None or after is None:
                profile.memory = None
            else:
                profile.memory += after - own.before

    def remember(self, agent: str, result: Result) -> None:
        for node_id, usage in result.usage_by_node.items():
            self.profiles[node_id].calls += usage.model_calls
            self.profiles[node_id].seconds += usage.seconds
        if result.status == "finished":
            self.profiles[agent].history += result.messages[-2:]
            self.minds.add(result.observations)


def only_agent(workflow: WorkflowSpec, agent: str) -> WorkflowSpec:
    """The agent with its calls and handoffs. The program says what comes next, so no other arrow does."""
    nodes = {key: node.model_copy(update={"then": []}) for key, node in workflow.nodes.items()}
    return workflow.model_copy(update={"nodes": nodes, "start": [agent], "result": "", "simulation": None})
