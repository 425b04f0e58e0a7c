"""Questions that wait for a person."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .events import Event
from .history import EffectKey

AskPerson = Callable[[Event], Awaitable[dict[str, Any] | None]]
"""Gets a question's {path, node, request}. Returns {approved, text}, or None to leave it open."""


@dataclass(frozen=True)
class Answer:
    """The hash ties an answer to what was shown, so it never carries over to changed content."""

    path: str
    hash: str
    outcome: dict[str, Any]


class Questions:
    def __init__(self, answers: Iterable[Answer]) -> None:
        self._given = {(answer.path, answer.hash): answer.outcome for answer in answers}
        self.open: dict[EffectKey, asyncio.Future[dict[str, Any]]] = {}
        self.asked = asyncio.Event()

    def give(self, answer: Answer) -> None:
        key = answer.path, answer.hash
        self._given.setdefault(key, answer.outcome)
        if (waiting := self.open.pop(key, None)) and not waiting.done():
            waiting.set_result(answer.outcome)

    async def wait_for(self, key: EffectKey) -> dict[str, Any]:
        if key in self._given:
            return self._given[key]
        self.open[key] = asyncio.get_running_loop().create_future()
        self.asked.set()
        try:
            return await self.open[key]
        finally:
            self.open.pop(key, None)
