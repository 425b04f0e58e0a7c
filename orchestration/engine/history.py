"""What a run's earlier events mean for running it again."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from . import paths
from .events import Event

EffectKey = tuple[str, str]  # path and request hash
NoteKey = tuple[str, str, str, str]
OUTCOMES = ("effect_finished", "effect_failed")


def note_key(event: Event) -> NoteKey:
    return event["type"], event["path"], event.get("node", ""), event.get("text", "")


class History:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.outcomes: dict[EffectKey, Event] = {}
        self.unfinished: Counter[EffectKey] = Counter()
        self.notes: dict[NoteKey, Event] = {}
        self.parts: set[str] = set()
        self.renewals: Counter[str] = Counter()
        self.model_calls = 0
        self.dollars = 0.0
        self.seconds = 0.0
        self.last_seq = 0
        self.last_time = 0.0
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        kind = event["type"]
        was_waiting = kind == "effect_finished" and event["effect"] == "person"
        if kind not in ("run_started", "run_resumed") and not was_waiting:
            self.seconds += event["t"] - self.last_time
        self.last_seq, self.last_time = event["seq"], event["t"]
        if kind == "effect_started":
            self.unfinished[event["path"], event["hash"]] += 1
            self.parts.update(event.get("parts", ()))
        elif kind in OUTCOMES:
            key = event["path"], event["hash"]
            self.unfinished.pop(key, None)
            self.outcomes[key] = event
            if usage := paid_usage(event):
                self.model_calls += 1
                self.dollars += usage["cost"] or 0
        elif kind == "run_resumed" and event["by"] == "person":
            self._renew()
        elif "path" in event:
            self.notes[note_key(event)] = event

    def _renew(self) -> None:
        """A person's Resume: forget the failures and limits that the run did not get past."""
        settled = {
            event["path"]
            for event in self.notes.values()
            if event["type"] == "node_finished" or event.get("handled")
        }

        def is_open(event: Event) -> bool:
            return settled.isdisjoint(paths.lineage(event["path"]))

        for key, event in list(self.outcomes.items()):
            if event["type"] == "effect_failed" and is_open(event):
                del self.outcomes[key]
        self.renewals.update(
            {event["path"] for event in self.notes.values() if event["type"] == "limit" and is_open(event)}
        )
        for note, event in list(self.notes.items()):
            if event["type"] in ("node_started", "node_failed", "limit") and is_open(event):
                del self.notes[note]
        # Resuming is the person's consent to repeat whatever was cut off.
        self.unfinished.clear()


def paid_usage(event: Event) -> dict[str, Any] | None:
    """The usage of a model call that this run made itself."""
    if event["type"] != "effect_finished" or event["effect"] != "model" or event.get("reused"):
        return None
    usage: dict[str, Any] = event["outcome"]["usage"]
    return usage


def reusable(events: Sequence[Event], *, except_within: str | None = None) -> list[Event]:
    """The outcomes of one run that another may reuse. Leave out a node's path to have it run afresh."""
    return [
        event
        for event in events
        if event["type"] == "effect_finished"
        and not (except_within and paths.is_within(event["path"], except_within))
    ]
