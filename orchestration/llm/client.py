"""The one way to ask a model: presets in, a reply out, with retries and fallbacks between."""

import asyncio
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import BadInput, Failure
from ..spec.presets import Preset
from . import rehearsal
from .exchange import Exchange
from .lasting import close
from .quirks import quirks_of
from .refusals import Refusal
from .routing import Directory
from .types import Client, Connection, OnText, Reply, Request, Route

__all__ = ["Models", "close"]

FIRST_WAIT = 0.5
LONGEST_WAIT = 60
# How long to keep knocking at an address that has never answered.
PATIENCE_WITH_STRANGERS = 1.5


@dataclass
class _Candidate:
    route: Route
    preset: Preset
    refusal: Refusal | None = None
    tries: int = 0
    not_before: float = 0


class Models:
    """Without `connections`, a connection's name is a provider's, and its key comes from the environment."""

    def __init__(
        self,
        connections: Mapping[str, Connection] | None = None,
        *,
        rehearse: bool = False,
        clients: Mapping[str, Client] | None = None,
    ) -> None:
        self.rehearse = rehearse
        self._directory = Directory(dict(connections or {}), dict(clients or {}), connections is None)
        self._routes: dict[tuple[str, str], Route] = {}

    def with_connection(self, connection: Connection) -> "Models":
        """A copy that also has this connection, and uses it for presets that name none."""
        others = {
            name: known for name, known in self._directory.connections.items() if name != connection.name
        }
        models = Models(rehearse=self.rehearse)
        models._directory = replace(self._directory, connections={connection.name: connection} | others)
        return models

    def problem(self, preset: Preset) -> str | None:
        """Why this preset cannot be used, as far as that can be known without asking anyone."""
        try:
            if not self.rehearse:
                self._route(preset)
        except BadInput as problem:
            return str(problem)
        return None

    async def complete(
        self, presets: Sequence[Preset], request: Request, *, retries: int = 3, on_text: OnText | None = None
    ) -> Reply:
        """Asks the first preset's model. The others stand in, in order, while it cannot answer."""
        if self.rehearse:
            return await rehearsal.complete(request, on_text)
        try:
            candidates = [_Candidate(self._route(preset), preset) for preset in presets or [Preset()]]
        except BadInput as problem:
            raise Failure(str(problem), fatal=True) from None
        exchange, first, started = Exchange(request, on_text), candidates[0], time.monotonic()
        while candidates:
            candidate = min(candidates, key=lambda waiting: waiting.not_before)
            if (wait := candidate.not_before - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            try:
                reply = await exchange.ask(candidate.route, candidate.preset)
            except Refusal as refusal:
                candidate.refusal = refusal
                if not refusal.passing and refusal.cause != "credit":
                    before = "" if candidate is first else f"{_explained(first)} Its fallback failed too. "
                    raise refusal.failure(candidate.route, before=before) from refusal.__cause__
                if not _book_retry(candidate, refusal, retries, started):
                    candidates = [other for other in candidates if other is not candidate]
                continue
            if candidate is not first:
                stood_in = f"“{candidate.route.model}” answered in place of “{first.route.model}”."
                reply["notes"] = [f"{stood_in} {_explained(first)}", *reply.get("notes", [])]
            return reply
        assert first.refusal
        raise first.refusal.failure(
            first.route, before="No fallback could answer either. " * (len(presets) > 1)
        )

    def _route(self, preset: Preset) -> Route:
        key = (preset.connection, preset.model)
        if key not in self._routes:
            self._routes[key] = self._directory.route(*key)
        return self._routes[key]


def _explained(candidate: _Candidate) -> str:
    return candidate.refusal.explain(candidate.route) if candidate.refusal else ""


def _book_retry(candidate: _Candidate, refusal: Refusal, retries: int, started: float) -> bool:
    """Sets when to ask again. False if that is of no use."""
    candidate.tries += 1
    wait = refusal.wait
    if wait is None:
        # The jitter keeps parallel calls from all coming back at once.
        wait = min(FIRST_WAIT * 2 ** min(candidate.tries - 1, 10), LONGEST_WAIT / 2) * random.uniform(
            0.75, 1.25
        )
    candidate.not_before = time.monotonic() + wait
    if refusal.cause == "unreachable" and not quirks_of(candidate.route).has_answered:
        return candidate.tries <= retries and candidate.not_before - started < PATIENCE_WITH_STRANGERS
    most = min(retries, 1) if refusal.cause == "timeout" else retries
    return refusal.passing and candidate.tries <= most and wait <= LONGEST_WAIT
