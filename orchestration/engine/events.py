"""The journal's events, and the store that keeps them. docs/journal.md describes each type."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

JOURNAL_VERSION = 1

Event = dict[str, Any]
Status = Literal["queued", "running", "waiting", "finished", "failed", "stopped"]

OnLiveText = Callable[[Event], None]
"""Receives {type: "text", path, node, kind, text} while a reply streams. These are never stored."""


class Store(Protocol):
    def append(self, event: Event) -> None:
        """Takes an event without blocking. It must become visible soon, even without a flush."""

    async def flush(self) -> None:
        """Returns once all appended events are durable. Raising ends the execution at once."""
