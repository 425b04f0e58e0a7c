"""Writes a run's events, and answers from them when the run is replayed."""

import time
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from typing import Any

import orjson

from .events import Event, Store
from .history import History, note_key, reusable


def digest(value: Any, after: str = "") -> str:
    return blake2b(after.encode() + orjson.dumps(value), digest_size=10).hexdigest()


class Parts:
    """The pieces of one model request. Each is named by its content, so it is stored only once."""

    def __init__(self, stored: set[str]) -> None:
        self._stored = stored
        self.new: dict[str, Any] = {}

    def add(self, value: Any, after: str | None = None) -> str | None:
        if not value:
            return None
        part_id = digest(value, after or "")
        if part_id not in self._stored:
            self.new[part_id] = {"value": value, "after": after}
        return part_id

    def add_chain(self, values: Iterable[Any]) -> str | None:
        last = None
        for value in values:
            last = self.add(value, last)
        return last


class Journal:
    def __init__(
        self,
        store: Store,
        history: Sequence[Event],
        reuse: Sequence[Event],
        listener: Callable[[Event], None] | None,
    ) -> None:
        self.store = store
        self.history = History(history)
        self.reusable = {(event["path"], event["hash"]): event for event in reusable(reuse)}
        self.closed = False
        self.activity = 0
        self._listener = listener

    def append(self, kind: str, /, **fields: Any) -> Event:
        event = {"seq": self.history.last_seq + 1, "t": round(time.time(), 4), "type": kind, **fields}
        if not self.closed:
            self.history.add(event)
            self.store.append(event)
            if self._listener:
                self._listener(event)
        return event

    def note(self, kind: str, /, **fields: Any) -> bool:
        """Tells what happened, unless a replay has told it before. Returns whether it was news."""
        self.activity += 1
        earlier = self.history.notes.get(note_key({"type": kind, **fields}))
        if earlier and all(earlier.get(key) == value for key, value in fields.items()):
            return False
        self.append(kind, **fields)
        return True
