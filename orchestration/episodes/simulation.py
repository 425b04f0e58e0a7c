"""Plays a workflow's simulation through the engine, so that its rounds are journaled like any steps."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestration.engine import paths
from orchestration.engine.believing import OBSERVED, minds_in
from orchestration.engine.context import Context, Outcome
from orchestration.engine.state import MEMORY, State, merge
from orchestration.errors import Failure, Halt
from orchestration.spec import Agent, Simulation, SubWorkflow

from . import report, rules
from .equilibrium import Actions, Environment
from .rounds import Round, Rounds, StopReason, is_plateau
from .turns import Participant

REHEARSED_ROUNDS = 5


async def simulate(context: Context, simulation: Simulation) -> Outcome:
    rounds = Simulated(context, simulation)
    labels = {name: quantity.label or name for name, quantity in simulation.environment.items()}
    if not context.scope.parent:
        context.run.output_so_far = lambda: report.output_of(rounds, labels)
    while not rounds.stop_reason:
        await rounds.play_round()
    return Outcome(report.output_of(rounds, labels), rounds.context.state)


class Simulated(Rounds):
    def __init__(self, context: Context, simulation: Simulation) -> None:
        workflow = context.scope.workflow
        super().__init__(
            {key: workflow.name_of(key) for key in workflow.participants},
            {name: float(quantity.start) for name, quantity in simulation.environment.items()},
            simulation.max_rounds,
        )
        self.context = context
        self.simulation = simulation
        self.participants = [Participant(self, simulation, key, workflow.nodes[key]) for key in self.names]
        self.moves = {one.id: one.named for one in self.participants}
        self._has_placeholders = context.run.rehearsal and any(
            isinstance(one.node, Agent | SubWorkflow) for one in self.participants
        )

    def _in_round(self, number: int, *parts: str) -> Context:
        return self.context.at(paths.round_part(number), *parts)

    async def act(self, number: int) -> Actions:
        here = self._in_round(number)

        async def turn(participant: Participant) -> Outcome | Failure:
            """A failure is returned, so that the others finish and a resumed run need not ask them again."""
            try:
                return await participant.take_turn(here, number)
            except Failure as failure:
                return failure

        async with asyncio.TaskGroup() as group:
            tasks = {one.id: group.create_task(turn(one)) for one in self.participants}
        results = {key: task.result() for key, task in tasks.items()}
        outcomes = {key: result for key, result in results.items() if isinstance(result, Outcome)}
        if failures := [result for result in results.values() if isinstance(result, Failure)]:
            raise min(failures, key=lambda failure: isinstance(failure, Halt))
        state = merge([outcome.state for outcome in outcomes.values()])
        if conflict := state.conflict():
            raise Failure(conflict)
        self.context = self.context.having(state)
        return {key: outcome.output["move"] for key, outcome in outcomes.items()}

    async def rewards(
        self, participants: Sequence[str], environment: Environment, actions: Actions, number: int
    ) -> dict[str, float]:
        rewards = {}
        for who in participants:
            try:
                reward = await rules.reward_of(self.context, who, environment, actions, number)
            except Failure as failure:
                failure.node, failure.args = who, (f"{self.names[who]}: {failure}",)
                raise
            rewards[who] = rules.rounded(self.simulation, reward)
        return rewards

    async def update(self, environment: Environment, actions: Actions, number: int) -> Environment:
        if self.simulation.update == "python":
            here = self._in_round(number, "#update")
            values = await rules.from_python(here, self.simulation, environment, actions, number)
        else:
            values = rules.added_up(self.simulation, environment, actions)
        return rules.settled(self.simulation, values)

    async def after(self, played: Round) -> None:
        here, minds = self._in_round(played["round"]), minds_in(self.context)
        is_news = here.note("round", **played, totals=self.totals, beliefs=minds.entries())
        with here.run.working():
            await (here.run.journal.store.flush() if is_news else asyncio.sleep(0))
        minds.decay(self.simulation.belief_decay)
        variables = here.state.values(memories=True) | await self._from_hook(here, played)
        # Only values go on to the next round. Who wrote them would grow with every round.
        state = State.starting_with(variables | {MEMORY + OBSERVED: minds.entries()})
        self.context = self.context.having(replace(state, worktrees=here.state.worktrees))

    async def _from_hook(self, here: Context, played: Round) -> dict[str, Any]:
        hook = here.run.extensions.after_round
        if not hook or here.scope.parent or here.run.rehearsal:
            return {}
        changed: dict[str, Any] = await here.at("#after").effect(
            "function",
            {"name": "after_round", "arguments": played},
            lambda: hook(played, here.state.values()),
            harmless=True,
        )
        return changed

    async def reason_to_stop(self) -> StopReason | None:
        simulation, last = self.simulation, self.trajectory[-1]
        if self._has_placeholders:
            return "rehearsal" if last["round"] >= min(REHEARSED_ROUNDS, self.max_rounds) else None
        match simulation.stop:
            case "plateau":
                is_met = is_plateau(self.trajectory, simulation.window, simulation.threshold)
            case "equilibrium":
                is_met = bool((await self.check_last_round())["nash"])
            case "condition":
                told = {"round_number": last["round"], "rewards": last["rewards"], "totals": self.totals}
                is_met = await rules.evaluate(
                    self.context, simulation.until, self.environment, last["actions"], **told
                )
            case "cap":
                is_met = False
        return simulation.stop if is_met else None
