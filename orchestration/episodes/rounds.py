"""The loop of rounds, the same for a drawn simulation and for one made of Python callables."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, TypedDict

from orchestration.engine.values import shorten
from orchestration.errors import Failure

from .equilibrium import Actions, Environment, Rules, Verdict, check

StopReason = Literal["cap", "plateau", "equilibrium", "condition", "rehearsal"]
# Differences this small come from floating point, not from the rewards.
NOISE = 1e-12


class Round(TypedDict):
    """`environment` is the snapshot that everyone acted on and was rewarded for."""

    round: int
    environment: Environment
    actions: Actions
    rewards: dict[str, float]
    total: float


def is_plateau(trajectory: Sequence[Round], window: int, threshold: float) -> bool:
    """Whether nobody's reward varied by more than `threshold` over the last `window` rounds."""
    if len(trajectory) < window:
        return False
    columns = zip(*(played["rewards"].values() for played in trajectory[-window:]), strict=True)
    return all(max(column) - min(column) <= threshold + NOISE for column in columns)


def finite(value: Any, what: str) -> float:
    with suppress(OverflowError):
        if hasattr(value, "__float__") and math.isfinite(number := float(value)):
            return number
    shown = "nothing" if value is None else f"“{shorten(str(value), 60)}”"
    raise Failure(f"{what} must be a finite number, and was {shown}.")


class Rounds(Rules):
    """A subclass says how participants act, what they get, what changes, and when to stop."""

    def __init__(self, names: Mapping[str, str], environment: Environment, max_rounds: int) -> None:
        self.names = names
        self.environment = environment
        self.max_rounds = max_rounds
        self.trajectory: list[Round] = []
        self.totals = dict.fromkeys(names, 0.0)
        self.stop_reason: StopReason | None = None
        self.verdict: Verdict | None = None

    async def act(self, number: int) -> Actions:
        raise NotImplementedError

    async def after(self, played: Round) -> None:
        raise NotImplementedError

    async def reason_to_stop(self) -> StopReason | None:
        raise NotImplementedError

    async def play_round(self) -> Round:
        number, snapshot = len(self.trajectory) + 1, self.environment
        try:
            actions = await self.act(number)
            rewards = await self.rewards(list(self.names), snapshot, actions, number)
            totals = {
                key: tidy(finite(total + rewards[key], f"{self.names[key]}: Its total reward"))
                for key, total in self.totals.items()
            }
            total = tidy(finite(sum(rewards.values()), "The sum of the rewards"))
            self.environment, self.totals = await self.update(snapshot, actions, number), totals
            played = Round(round=number, environment=snapshot, actions=actions, rewards=rewards, total=total)
            self.trajectory.append(played)
            await self.after(played)
            self.stop_reason = await self.reason_to_stop() or ("cap" if number >= self.max_rounds else None)
        except Failure as failure:
            failure.args = (f"Round {number}: {failure}",)
            raise
        if self.stop_reason:
            self.verdict = await self.check_last_round()
        return played

    async def check_last_round(self) -> Verdict:
        last = self.trajectory[-1]
        return await check(self, last["environment"], last["actions"], last["round"])


def tidy(total: float) -> float:
    """A sum without the noise in its last digits."""
    return float(f"{total:.15g}")
