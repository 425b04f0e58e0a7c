"""Tells whoever is watching a run that it changed, and passes on text as it streams.

Nothing here is of record. If a note is lost, a watcher learns from the database a second later.
"""

import logging
import queue
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile
from typing import Any, Protocol
from uuid import UUID

import orjson
from django.conf import settings

from orchestration.engine.events import Event

Topic = UUID | str

CHANGED: Event = {"type": "changed"}
ENDED: Event = {"type": "ended"}
KEPT_NOTES = 20_000
KEPT_SECONDS = 300

logger = logging.getLogger(__name__)


class Live(Protocol):
    closed: bool

    def publish(self, topic: Topic, note: Event) -> None:
        """Never blocks."""

    def read(self, topic: Topic, cursor: str, seconds: float = 0) -> tuple[list[Event], str]:
        """The notes after `cursor` ("" for all that are kept), waiting up to `seconds` for one."""

    def close(self) -> None:
        """Tells those who wait that the server is stopping."""


@dataclass
class Channel:
    changed: threading.Condition
    notes: deque[tuple[int, Event]] = field(default_factory=lambda: deque(maxlen=KEPT_NOTES))
    used_at: float = 0


class LocalLive:
    """For a server that does its own work."""

    def __init__(self) -> None:
        self.closed = False
        self._lock = threading.Lock()
        self._channels: dict[Topic, Channel] = {}
        # From the clock, so that a cursor from before a restart is behind every new note.
        self._number = time.time_ns() // 1000

    def publish(self, topic: Topic, note: Event) -> None:
        with self._lock:
            channel = self._channel(topic)
            self._number += 1
            if note == ENDED:
                channel.notes.clear()
            channel.notes.append((self._number, note))
            channel.changed.notify_all()

    def read(self, topic: Topic, cursor: str, seconds: float = 0) -> tuple[list[Event], str]:
        after = int(cursor) if cursor.isdecimal() and len(cursor) < 20 else 0
        with self._lock:
            channel = self._channel(topic)
            notes = channel.notes
            channel.changed.wait_for(lambda: self.closed or (notes and notes[-1][0] > after), seconds)
            latest_first = [note for _, note in takewhile(lambda kept: kept[0] > after, reversed(notes))]
            return latest_first[::-1], str(notes[-1][0] if notes else after)

    def close(self) -> None:
        with self._lock:
            self.closed = True
            for channel in self._channels.values():
                channel.changed.notify_all()

    def _channel(self, topic: Topic) -> Channel:
        channel = self._channels.pop(topic, None) or Channel(threading.Condition(self._lock))
        channel.used_at = time.monotonic()
        self._channels[topic] = channel
        while self._channels[oldest := next(iter(self._channels))].used_at < channel.used_at - KEPT_SECONDS:
            del self._channels[oldest]
        return channel


class RedisLive:
    """For several processes: one Redis stream a run, whose ids are the cursors."""

    def __init__(self, url: str) -> None:
        import redis

        self.closed = False
        connect = partial(redis.Redis.from_url, url, socket_connect_timeout=1, socket_timeout=5, protocol=2)
        # Each watcher blocks a connection. However many they are, the sender keeps its own.
        self._redis, self._sender = connect(max_connections=1000), connect()
        self._fault = redis.RedisError
        self._outbox: queue.SimpleQueue[tuple[str, Event]] = queue.SimpleQueue()
        threading.Thread(target=self._send, name="live", daemon=True).start()

    def publish(self, topic: Topic, note: Event) -> None:
        self._outbox.put((f"callsheet:live:{topic}", note))

    def read(self, topic: Topic, cursor: str, seconds: float = 0) -> tuple[list[Event], str]:
        cursor = cursor if cursor.replace("-", "", 1).isdecimal() else "0"
        try:
            found: Any = self._redis.xread(
                {f"callsheet:live:{topic}": cursor}, block=int(seconds * 1000) or None
            )
        except self._fault:
            time.sleep(seconds)
            return [], cursor
        entries = found[0][1] if found else []
        notes = [orjson.loads(fields[b"note"]) for _, fields in entries]
        return notes, entries[-1][0].decode() if entries else cursor

    def close(self) -> None:
        self.closed = True

    def _send(self) -> None:
        while True:
            batch = [self._outbox.get()]
            batch += [self._outbox.get() for _ in range(self._outbox.qsize())]
            pipeline = self._sender.pipeline(transaction=False)
            try:
                for key, note in batch:
                    kept, roughly = (1, False) if note == ENDED else (KEPT_NOTES, True)
                    pipeline.xadd(key, {"note": orjson.dumps(note)}, maxlen=kept, approximate=roughly)
                for key in {key for key, _ in batch}:
                    pipeline.expire(key, KEPT_SECONDS)
                pipeline.execute()
            except (self._fault, orjson.JSONEncodeError) as error:
                logger.warning("Live text was not passed on: %s", error)


_choosing = threading.Lock()


def endings(run_id: UUID) -> Topic:
    """A topic for those who would rather not be woken by every word. The run's id is the one for the rest."""
    return f"{run_id}:endings"


def announce_end(run_id: UUID) -> None:
    live().publish(run_id, ENDED)
    live().publish(endings(run_id), ENDED)


def live() -> Live:
    with _choosing:
        return _live()


@cache
def _live() -> Live:
    url = settings.CELERY_BROKER_URL
    return RedisLive(url) if url.startswith(("redis://", "rediss://")) else LocalLive()
