"""What the engine asks a model, and what it gets back. Messages and tools use OpenAI's chat shapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

Message = dict[str, Any]
OnText = Callable[[Literal["text", "thinking", "restart"], str], None]
"""Receives a reply as it streams. "restart" voids what came before, ahead of a retry."""


@dataclass(frozen=True)
class Connection:
    """An endpoint with its key. `kind` is "openai_compatible" or a litellm provider's name."""

    name: str
    kind: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 120
    max_parallel: int | None = None
    default_model: str = ""
    # A provider's further settings, such as Azure's api_version or Bedrock's region and secret.
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Refuses to connect if the address's name leads to a private network.
    public_only: bool = False


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] = ()
    tool_choice: Literal["auto", "required", "none"] = "auto"
    parallel_calls: bool = True
    # The JSON Schema of the final answer. The reply's `data` holds what was read, not yet validated.
    schema: dict[str, Any] | None = None
    web_search: bool = False
    # Who is asking, and why. Rehearsal writes its placeholder from these; they are never sent.
    speaker: str = ""
    purpose: Literal["agent", "judge", "guardrail", "decision"] = "agent"


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: dict[str, Any]
    # Why the arguments could not be read. They are then empty, and the call must not be run.
    problem: NotRequired[str]


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    cost: float | None


class Reply(TypedDict):
    """Plain data, so that the journal can record it and replay it."""

    text: str
    thinking: str
    tool_calls: list[ToolCall]
    usage: Usage
    model: str
    connection: str
    # What was found when the request had a schema; absent if the text held no JSON.
    data: NotRequired[Any]
    # Further keys for the assistant message, to send back unchanged: thinking blocks, signatures.
    provider_fields: NotRequired[dict[str, Any]]
    # What the client did that a person should know: a dropped setting, a fallback, a cut-off reply.
    notes: NotRequired[list[str]]


Payload = dict[str, Any]
"""The body of an OpenAI chat request. Every transport takes one."""

Chunk = dict[str, Any]
"""A streamed piece of an OpenAI chat response, or a whole response. Every transport yields these."""

Client = Callable[[Payload], Any]
"""A model written in Python. It returns, or awaits, text, a message or an OpenAI-shaped response."""


@dataclass(frozen=True)
class Route:
    """Where a preset leads: one model at one connection."""

    connection: Connection
    model: str
    client: Client | None = None

    @property
    def origin(self) -> str:
        return f"{self.connection.name}/{self.model}"
