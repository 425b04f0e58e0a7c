"""What only a Python program can add to a run: callables, which no file can hold."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from orchestration.spec import Agent


@dataclass(frozen=True)
class ToolResult:
    """Return this from a tool to update variables or hand off, besides giving a value."""

    value: Any = ""
    variables: Mapping[str, Any] = field(default_factory=dict)
    hand_off_to: str | None = None


@dataclass(frozen=True)
class FunctionTool:
    name: str
    description: str
    parameters: dict[str, Any]
    agents: frozenset[str] | None  # None offers it to every agent
    # Gets the model's arguments, a copy of the variables, and the caller's dependencies.
    call: Callable[[dict[str, Any], dict[str, Any], Any], Awaitable[ToolResult]]


@dataclass(frozen=True)
class PromptContext:
    """What a prompt builder gets. `default` is the system prompt that it replaces."""

    agent_id: str
    agent: Agent
    calls: Sequence[str]
    handoffs: Sequence[str]
    variables: Mapping[str, Any]
    default: str


@dataclass(frozen=True)
class HandoffContext:
    """What a handoff builder gets. `default` is the text that it replaces, one piece a message."""

    sender: str
    receiver: str
    reason: str
    note: Any
    default: Sequence[str]


@dataclass
class Extensions:
    tools: list[FunctionTool] = field(default_factory=list)
    instructions: dict[str, Callable[[Mapping[str, Any]], str]] = field(default_factory=dict)
    prompt_builder: Callable[[PromptContext], str] | None = None
    handoff_builder: Callable[[HandoffContext], str] | None = None
    # Gets a simulation's round and the variables, and returns those that change.
    after_round: Callable[[Any, dict[str, Any]], Awaitable[dict[str, Any]]] | None = None
    beliefs: Sequence[Mapping[str, Any]] = ()
    deps: Any = None
    stop_before_tools: bool = False
