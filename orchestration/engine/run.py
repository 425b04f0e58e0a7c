"""What all the parts of one run share, and the one way in which any of them touches the world."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from orchestration.errors import Failure, Halt
from orchestration.llm.client import Models
from orchestration.llm.types import Message
from orchestration.spec import Limits
from orchestration.tools.host import Host

from . import paths
from .events import Event, OnLiveText
from .extensions import Extensions
from .journal import Journal, digest
from .questions import AskPerson, Questions
from .values import plain

STOPPED = "It was stopped before it finished."


@dataclass(frozen=True, slots=True)
class Effect:
    kind: str
    path: str
    node: str
    request: Mapping[str, Any]
    hash: str
    parts: Mapping[str, Any] | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.path, self.hash


@dataclass
class Run:
    id: str  # the same after every resume
    journal: Journal
    models: Models
    host: Host
    limits: Limits
    rehearsal: bool
    messages: Sequence[Message]
    holders: Mapping[str, str]  # by starting step, the agent in its team who holds the conversation
    questions: Questions
    replacements: Mapping[str, Any]
    extensions: Extensions
    on_text: OnLiveText | None
    ask_person: AskPerson | None
    # Kinds of node keep what lasts for one execution here, and enter whatever must be closed after it.
    cache: dict[Any, Any] = field(default_factory=dict)
    closing: AsyncExitStack = field(default_factory=AsyncExitStack)
    # What a run that fails or is stopped still has to show: a simulation's earlier rounds.
    output_so_far: Callable[[], Any] | None = None
    stopping: bool = False
    at_work: int = 0
    _model_calls_in_flight: int = 0

    def __post_init__(self) -> None:
        self._slots = asyncio.Semaphore(self.limits.parallel)
        self._terminal = asyncio.Lock()

    @property
    def is_asking(self) -> bool:
        """Whether `ask_person` has yet to return."""
        return self._terminal.locked()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Wraps every wait that is not for a person. A run with none left can be put aside."""
        self.at_work += 1
        try:
            yield
        finally:
            self.at_work -= 1
            self.journal.activity += 1

    def allowance(self, path: str, limit: float) -> float:
        """A limit, and as much again for each time that a person resumed after it was reached."""
        return limit * (1 + self.journal.history.renewals[path])

    def reached(self, path: str, message: str) -> Halt:
        self.journal.note("limit", path=path, text=message)
        return Halt(message)

    async def perform(
        self, effect: Effect, work: Callable[[], Awaitable[Any]], *, harmless: bool, cut_off: str
    ) -> Any:
        """The recorded outcome if there is one. Otherwise does the work, and makes its outcome durable."""
        if recorded := self._recorded(effect):
            return _outcome_of(recorded)
        if not harmless and (interruptions := self.journal.history.unfinished[effect.key]):
            await self._ask_to_repeat(effect, interruptions)
        with self.working():
            async with self._slots:
                with self._within_budget(effect):
                    self._start(effect)
                    if not harmless:
                        await self.journal.store.flush()
                    ended = await self._attempt(effect, work, cut_off)
            await self.journal.store.flush()
        return _outcome_of(ended)

    async def ask(self, path: str, node: str, request: Mapping[str, Any]) -> dict[str, Any]:
        effect = Effect("person", path, node, request, digest(request))
        if not (ended := self._recorded(effect)):
            if not self.journal.history.unfinished[effect.key]:
                self._start(effect)
            began = time.monotonic()
            answer = plain({"approved": True, "text": "", **await self._answer_to(effect)})
            ended = self._end(effect, "effect_finished", began, outcome=answer)
            with self.working():
                await self.journal.store.flush()
        outcome: dict[str, Any] = ended["outcome"]
        return outcome

    async def _answer_to(self, effect: Effect) -> dict[str, Any]:
        if self.rehearsal:
            choices = effect.request["choices"]
            placeholder = (
                "" if effect.request["wants"] == "approval" else "(Rehearsal: a person would answer here.)"
            )
            return {"text": choices[0] if choices else placeholder, "by": "rehearsal"}
        if self.ask_person:
            async with self._terminal:
                question = {"path": effect.path, "node": effect.node, "request": effect.request}
                with self.working():
                    answer = await self.ask_person(question)
            if answer is not None:
                return answer
        return await self.questions.wait_for(effect.key)

    async def _ask_to_repeat(self, effect: Effect, interruptions: int) -> None:
        question = "This was interrupted, and may already have taken effect. Run it again?"
        shown = "\n".join(f"{key}: {value}" for key, value in effect.request.items() if value)
        request = {"wants": "approval", "ask": question, "show": shown, "choices": []}
        answer = await self.ask(
            paths.join(effect.path, f"{paths.AGAIN}{interruptions}"), effect.node, request
        )
        if not answer["approved"]:
            refusal = "It was interrupted, and a person chose not to run it again."
            _outcome_of(self._end(effect, "effect_failed", time.monotonic(), error=refusal, fatal=False))

    def _recorded(self, effect: Effect) -> Event | None:
        self.journal.activity += 1
        if recorded := self.journal.history.outcomes.get(effect.key):
            return recorded
        if earlier := self.journal.reusable.get(effect.key):
            self._start(effect)
            return self._end(
                effect, "effect_finished", time.monotonic(), outcome=earlier["outcome"], reused=True
            )
        return None

    @contextmanager
    def _within_budget(self, effect: Effect) -> Iterator[None]:
        if effect.kind != "model":
            yield
            return
        spent, limits = self.journal.history, self.limits
        if spent.model_calls + self._model_calls_in_flight >= self.allowance(
            "#model_calls", limits.model_calls
        ):
            raise self.reached(
                "#model_calls",
                f"The run reached its limit of {limits.model_calls:,} model calls. "
                "Resume to allow as many again.",
            )
        if spent.dollars and spent.dollars >= self.allowance("#dollars", limits.dollars):
            raise self.reached(
                "#dollars",
                f"The run reached its budget of ${limits.dollars:g}. Resume to allow as much again.",
            )
        self._model_calls_in_flight += 1
        try:
            yield
        finally:
            self._model_calls_in_flight -= 1

    async def _attempt(self, effect: Effect, work: Callable[[], Awaitable[Any]], cut_off: str) -> Event:
        began = time.monotonic()
        try:
            return self._end(effect, "effect_finished", began, outcome=await work())
        except Failure as failure:
            return self._end(effect, "effect_failed", began, error=plain(str(failure)), fatal=failure.fatal)
        except asyncio.CancelledError:
            self._end(
                effect, "effect_failed", began, error=STOPPED if self.stopping else cut_off, fatal=False
            )
            raise

    def _start(self, effect: Effect) -> None:
        stored = self.journal.history.parts
        parts = (
            {"parts": {key: part for key, part in effect.parts.items() if key not in stored}}
            if effect.parts
            else {}
        )
        self.journal.append(
            "effect_started",
            path=effect.path,
            node=effect.node,
            effect=effect.kind,
            hash=effect.hash,
            request=effect.request,
            **parts,
        )

    def _end(self, effect: Effect, kind: str, began: float, **fields: Any) -> Event:
        seconds = round(time.monotonic() - began, 4)
        return self.journal.append(
            kind,
            path=effect.path,
            node=effect.node,
            effect=effect.kind,
            hash=effect.hash,
            seconds=seconds,
            **fields,
        )


def _outcome_of(event: Event) -> Any:
    if event["type"] == "effect_failed":
        raise Failure(event["error"], fatal=event["fatal"])
    return event["outcome"]
