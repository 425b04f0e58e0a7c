"""Rounds played by plain Python callables."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestration.calling import invoke
from orchestration.episodes import report, trajectory
from orchestration.episodes.equilibrium import Actions, Environment
from orchestration.episodes.rounds import Round, Rounds, StopReason, finite, is_plateau
from orchestration.errors import BadInput, Failure

from . import background


class Plateau:
    """Stops once nobody's reward has varied by more than `threshold` over `window` rounds."""

    def __init__(self, window: int = 3, threshold: float = 0.01) -> None:
        if window < 2 or not threshold >= 0:
            raise BadInput("A plateau needs a window of at least 2 rounds and a threshold of at least 0.")
        self.window, self.threshold = window, threshold

    def __call__(self, played: Sequence[Round]) -> bool:
        return is_plateau(played, self.window, self.threshold)


async def call(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return await invoke(function, *arguments)
    except Exception as error:
        raise Failure(f"{what} raised {type(error).__name__}: {error}") from error


class Episode(Rounds):
    """Every callable may be `async`, and gets its own copy of the environment and the actions."""

    def __init__(
        self,
        participants: Mapping[str, Callable[[Environment, int], Any]],
        *,
        reward: Callable[[Environment, Actions, int], Any],
        environment: Mapping[str, Any] | None = None,
        update: Callable[[Environment, Actions, int], Any] | None = None,
        stop: Callable[[Sequence[Round]], Any] | None = None,
        after_round: Callable[[Round], Any] | None = None,
        moves: Mapping[str, Sequence[Any]] | None = None,
        max_rounds: int = 100,
    ) -> None:
        if not participants or max_rounds < 1:
            raise BadInput("An episode needs at least one participant and one round.")
        super().__init__(
            {name: name for name in participants}, copy.deepcopy({**(environment or {})}), max_rounds
        )
        self.participants = participants
        self.moves = moves or {}
        self._reward, self._update, self._stop, self._after_round = reward, update, stop, after_round

    def step(self) -> Round:
        if self.stop_reason:
            raise BadInput("This episode is over.")
        return background.wait_for(self.play_round())

    def run(self) -> list[Round]:
        """After a failure the earlier rounds are kept, and this goes on from them."""
        while not self.stop_reason:
            self.step()
        return self.trajectory

    async def arun(self) -> list[Round]:
        while not self.stop_reason:
            await self.play_round()
        return self.trajectory

    def summary(self) -> dict[str, Any]:
        return report.output_of(self)

    def save_trajectory(self, path: Path | str) -> None:
        trajectory.save(self.trajectory, path)

    async def act(self, number: int) -> Actions:
        actions = {}
        for name, participant in self.participants.items():
            action = await call(name, participant, copy.deepcopy(self.environment), number)
            if name in self.moves and action not in self.moves[name]:
                raise Failure(f"{name}: “{action}” is not one of its moves.")
            actions[name] = copy.deepcopy(action)
        return actions

    async def rewards(
        self, participants: Sequence[str], environment: Environment, actions: Actions, number: int
    ) -> dict[str, float]:
        given = await call("The reward", self._reward, *copy.deepcopy((environment, actions)), number)
        if not isinstance(given, Mapping):
            raise Failure("The reward must return a number for each participant, by name.")
        return {name: finite(given.get(name), f"{name}: Its reward") for name in participants}

    async def update(self, environment: Environment, actions: Actions, number: int) -> Environment:
        environment, actions = copy.deepcopy((environment, actions))
        changed = self._update and await call("The update", self._update, environment, actions, number)
        if changed is not None and not isinstance(changed, Mapping):
            raise Failure("The update must return the values that change, by name.")
        return {**environment, **(changed or {})}

    async def after(self, played: Round) -> None:
        if self._after_round:
            await call("The hook", self._after_round, copy.deepcopy(played))

    async def reason_to_stop(self) -> StopReason | None:
        if not self._stop or not await call("The stopping rule", self._stop, self.trajectory):
            return None
        return "plateau" if isinstance(self._stop, Plateau) else "condition"
