"""kombu's in-memory transport, with a consumer that is woken by a message instead of polling for one."""

import threading
from typing import Any

from kombu.transport import memory

_sent = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _sent.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        _sent.clear()
        try:
            super().drain_events(connection, timeout=0)
        except TimeoutError:
            # Celery calls again at once, and then finds the message.
            _sent.wait(timeout)
