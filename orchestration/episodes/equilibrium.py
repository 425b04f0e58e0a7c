"""Whether any participant gains by changing its move while the others keep theirs."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from orchestration.errors import Failure

Environment = dict[str, Any]
Actions = dict[str, Any]
SMALLEST_GAIN = 1e-9


class Deviation(TypedDict):
    participant: str
    played: Any
    better: Any
    gain: float


class Verdict(TypedDict):
    nash: bool | None  # None if it could not be checked
    deviations: list[Deviation]  # the best for each participant who has one
    unchecked_because: str | None


class Rules:
    """What can be worked out about any moves, whether or not they were played."""

    # The finite set of moves of each participant who has one.
    moves: Mapping[str, Sequence[Any]]

    async def rewards(
        self, participants: Sequence[str], environment: Environment, actions: Actions, number: int
    ) -> dict[str, float]:
        raise NotImplementedError

    async def update(self, environment: Environment, actions: Actions, number: int) -> Environment:
        raise NotImplementedError


async def best_deviation(
    rules: Rules, who: str, environment: Environment, actions: Actions, number: int
) -> Deviation | None:
    """The move that would have paid most, if it beats the one played.

    A move reaches the environment only in the next round. So that round counts too, with everyone back at
    `actions`; otherwise any moves at all would pass wherever rewards come from the environment alone.
    """

    async def worth(move: Any) -> float:
        tried = actions | {who: move}
        now = await rules.rewards([who], environment, tried, number)
        later = await rules.rewards(
            [who], await rules.update(environment, tried, number), actions, number + 1
        )
        return now[who] + later[who]

    played = actions[who]
    actual = await worth(played)
    gains = [(await worth(move) - actual, move) for move in rules.moves[who] if move != played]
    gain, better = max(gains, key=lambda pair: pair[0], default=(0, played))
    if gain <= SMALLEST_GAIN:
        return None
    return Deviation(participant=who, played=played, better=better, gain=round(gain, 10))


async def check(rules: Rules, environment: Environment, actions: Actions, number: int) -> Verdict:
    if not all(rules.moves.get(who) for who in actions):
        return Verdict(nash=None, deviations=[], unchecked_because="That takes a list of moves for everyone.")
    try:
        found = [await best_deviation(rules, who, environment, actions, number) for who in actions]
    except Failure as failure:
        because = f"The rules failed on moves that were not played. {failure}"
        return Verdict(nash=None, deviations=[], unchecked_because=because)
    deviations = list(filter(None, found))
    return Verdict(nash=not deviations, deviations=deviations, unchecked_because=None)
