"""What passes from one agent to the next at a handoff."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Cargo = Literal["conversation", "thinking", "notes", "earlier_calls"]
CARGO: dict[Cargo, str] = {
    "conversation": "what was said and found so far",
    "thinking": "your reasoning",
    "notes": "the notes of earlier handoffs",
    "earlier_calls": "what they were already asked, and their answers",
}


class Said(NamedTuple):
    """One thing that happened in a team, as plain text. Any provider accepts it from any other."""

    cargo: Cargo
    text: str
    callee: str | None = None


@dataclass(frozen=True)
class Transfer:
    to: str
    edge: str | None  # None when a Python tool hands off
    reason: str
    note: Any
    travels: Mapping[Cargo, bool]
    offered: Sequence[str] = ()
    ignored: Sequence[str] = ()
    said: Sequence[Said] = ()

    def filter(self, earlier: Sequence[Said]) -> list[Said]:
        """What the receiver gets of all that the sender knew."""
        return [
            said
            for said in (*earlier, *self.said)
            if self.travels["earlier_calls" if said.callee == self.to else said.cargo]
        ]
