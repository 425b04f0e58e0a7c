"""What a run is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from orchestration.llm.types import Message
from orchestration.spec import WorkflowSpec

from .events import Event


@dataclass(frozen=True)
class Job:
    workflow: WorkflowSpec  # self-contained: its prompts and sub-workflows are inside it
    input: str = ""
    variables: Mapping[str, Any] = field(default_factory=dict)
    # In a conversation: what was said before, and the agent who holds it.
    messages: Sequence[Message] = ()
    agent: str | None = None
    rehearsal: bool = False

    @classmethod
    def from_events(cls, events: Sequence[Event]) -> "Job":
        started = events[0]
        workflow = WorkflowSpec.model_validate(
            next(event["workflow"] for event in reversed(events) if "workflow" in event)
        )
        return cls(
            workflow,
            started["input"],
            started["variables"],
            started["messages"],
            started["agent"],
            started["rehearsal"],
        )

    @cached_property
    def event_fields(self) -> dict[str, Any]:
        return {
            "workflow": self.workflow.to_data(),
            "input": self.input,
            "variables": dict(self.variables),
            "messages": list(self.messages),
            "agent": self.agent,
            "rehearsal": self.rehearsal,
        }
