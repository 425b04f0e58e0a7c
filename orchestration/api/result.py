"""What a run gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestration.engine import paths
from orchestration.engine.beliefs import Entry, Minds, starting_entries
from orchestration.engine.events import Event, Status
from orchestration.engine.job import Job
from orchestration.engine.summary import NodeUsage, Usage, summarize
from orchestration.engine.values import as_text
from orchestration.episodes import trajectory
from orchestration.episodes.report import for_people
from orchestration.errors import CallsheetError
from orchestration.llm.types import Message, ToolCall

from .trace import Detail, line_for


@dataclass(frozen=True)
class Question:
    """Something that a person has to approve, choose or answer."""

    node: str
    wants: str
    ask: str
    show: str
    choices: Sequence[str]

    @classmethod
    def from_event(cls, event: Event) -> "Question":
        return cls(event["node"], **event["request"])


class Result:
    def __init__(self, job: Job, events: list[Event]) -> None:
        self.job = job
        self.events = events
        self._summary = summary = summarize(events)
        self.status: Status = summary.status
        self.output: Any = summary.output
        self.error = summary.error
        self.answered_by = summary.answered_by
        self.holder = summary.holder
        self.path = summary.path
        self.outputs = summary.outputs
        self.variables = summary.variables
        self.usage: Usage = summary.usage
        self.usage_by_node: dict[str, NodeUsage] = {key: one for key, one in summary.by_node.items() if key}
        self.questions = [Question.from_event(event) for event in summary.questions]

    def __repr__(self) -> str:
        return f"Result(status={self.status!r}, output={for_people(self.output)!r}, path={self.path!r})"

    def to_data(self) -> dict[str, Any]:
        return self._summary.to_data()

    @property
    def trajectory(self) -> list[dict[str, Any]]:
        """A simulation's rounds so far, each with the beliefs held at its end."""
        return trajectory.rounds_in(self.events)

    def save_trajectory(self, path: Path | str) -> None:
        trajectory.save(self.trajectory, path)

    @property
    def observations(self) -> list[Entry]:
        """The beliefs that agents recorded, in order."""
        noted = (event for event in self.events if event["type"] == "belief")
        return [event["belief"] for event in noted if not paths.in_sub_workflow(event["path"])]

    @property
    def beliefs(self) -> Minds:
        """What each agent believed in the end, by its id. The shared beliefs are under ""."""
        if rounds := self.trajectory:
            return Minds(rounds[-1]["beliefs"])
        return Minds([*starting_entries(self.job.workflow), *self.observations])

    @property
    def history(self) -> list[dict[str, Any]]:
        """Each handoff, call and answer, in order."""
        entries = []
        for event in self.events:
            match event:
                case {"type": "handoff"}:
                    entries.append(
                        {"node": event["node"], "action": "handoff"}
                        | {key: event[key] for key in ("to", "reason", "note")}
                    )
                case {"type": "node_started", "via": "call"}:
                    entries.append(
                        {
                            "node": event["source"],
                            "action": "call",
                            "to": event["node"],
                            "input": event["input"],
                        }
                    )
                case {"type": "node_finished"} if event["answered_by"] == event["node"]:
                    entries.append({"node": event["node"], "action": "answer", "output": event["output"]})
        return entries

    @property
    def messages(self) -> list[Message]:
        """The conversation as its user saw it. Pass it to the next run to go on."""
        asked = [{"role": "user", "content": self.job.input}]
        answered = (
            [{"role": "assistant", "content": as_text(for_people(self.output))}]
            if self.status == "finished"
            else []
        )
        return [*self.job.messages, *asked, *answered]

    def all_messages(self) -> list[Message]:
        """Every message that any agent was given or wrote, once each, with that agent's id as `node`."""
        messages: list[Message] = []
        for event in self.events:
            if event.get("effect") != "model":
                continue
            if event["type"] == "effect_started":
                given = [part["value"] for part in event.get("parts", {}).values()]
                # An agent's own turns come back as parts of its next request. They are listed as replies.
                messages += [
                    {**value, "node": event["node"]}
                    for value in given
                    if isinstance(value, dict) and value.get("role") in ("user", "tool")
                ]
            elif reply := event.get("outcome"):
                messages.append(
                    {
                        "role": "assistant",
                        "content": reply["text"],
                        "tool_calls": reply["tool_calls"],
                        "node": event["node"],
                    }
                )
        return messages

    @property
    def pending_calls(self) -> list[ToolCall]:
        """The tool calls that were not run, after `run_tools=False`."""
        replies = [message for message in self.all_messages() if message["role"] == "assistant"]
        return list(replies[-1]["tool_calls"]) if replies and self.status == "stopped" else []

    def flow(self, detail: Detail = "minimal") -> str:
        """The run told line by line, to print."""
        return "\n".join(filter(None, (line_for(event, self.job.workflow, detail) for event in self.events)))


class RunFailed(CallsheetError):
    """A run that failed. `result` holds all that it did, and can be resumed."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.error)
        self.result = result
