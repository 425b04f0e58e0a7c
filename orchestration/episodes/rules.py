"""The rewards and the update of a drawn simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import mean
from typing import Any

from orchestration.engine.context import Context
from orchestration.engine.state import Stamped
from orchestration.errors import Failure
from orchestration.spec import Reward, Simulation
from orchestration.spec.language import expression_names
from orchestration.spec.signatures import read_main
from orchestration.tools import sandbox
from orchestration.wording import suggestion

from .equilibrium import Actions, Environment
from .rounds import finite, tidy


def rounded(simulation: Simulation, value: float) -> float:
    return (tidy(value) if simulation.decimals is None else round(value, simulation.decimals)) + 0.0


async def evaluate(
    context: Context, expression: str, environment: Environment, actions: Actions, **more: Any
) -> Any:
    """In an expression, a participant's id stands for its move, as a step's does for its answer."""
    state = replace(context.state, outputs={key: Stamped(0, move) for key, move in actions.items()})
    local = {**environment, "environment": environment, **more}
    values = replace(context, state=state, local=local).values(expression_names(expression))
    with context.run.working():
        try:
            return await sandbox.evaluate(expression, values)
        except Failure as failure:
            # That advice is for a script's result. Here only a number will do.
            raise Failure(str(failure).removesuffix(" Use str() on it.")) from None


async def reward_of(
    context: Context, who: str, environment: Environment, actions: Actions, number: int
) -> float:
    reward = context.scope.workflow.nodes[who].reward or Reward()
    move, others = actions[who], [move for key, move in actions.items() if key != who]
    parts = [reward.base, *(weight * environment[name] for name, weight in reward.weights.items())]
    if reward.payoffs:
        parts += [reward.payoffs.get(move, {}).get(other, 0) for other in others]
    if reward.formula.strip():
        told = {"round_number": number, "me": who, "move": move, "others": others}
        try:
            value = await evaluate(context, reward.formula, environment, actions, **told)
        except Failure as failure:
            raise Failure(f"Its reward could not be worked out. {failure}") from None
        parts.append(finite(value, "Its reward"))
    return finite(sum(parts), "Its reward")


def added_up(simulation: Simulation, environment: Environment, actions: Actions) -> Environment:
    changes = [simulation.moves[move].changes if simulation.moves else move for move in actions.values()]
    share = len(changes) if simulation.update == "mean" else 1
    return {
        name: value + sum(change.get(name, 0) for change in changes) / share
        for name, value in environment.items()
    }


async def from_python(
    context: Context, simulation: Simulation, environment: Environment, actions: Actions, number: int
) -> Environment:
    code = simulation.update_code
    offered = {"environment": environment, "actions": actions, "round_number": number}
    arguments = {one.name: offered[one.name] for one in read_main(code).parameters if one.name in offered}

    async def work() -> Any:
        return (await sandbox.run_main(code, arguments)).value

    try:
        changed = await context.effect("python", {"code": code, "arguments": arguments}, work, harmless=True)
    except Failure as failure:
        raise Failure(f"The environment could not be updated. {failure}") from None
    if not isinstance(changed, dict):
        raise Failure("The update in Python must return a dictionary of new values, by name.")
    for name in changed.keys() - environment.keys():
        hint = suggestion(name, environment)
        raise Failure(f"The update in Python sets “{name}”, which is not in the environment.{hint}")
    return environment | changed


def settled(simulation: Simulation, values: Mapping[str, Any]) -> Environment:
    """Rounding comes first, so that it never carries a value past its bounds."""
    return {
        name: quantity.within_bounds(rounded(simulation, finite(values[name], f"“{quantity.label or name}”")))
        for name, quantity in simulation.environment.items()
    }


def mean_of(changes: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: mean(one[name] for one in changes) for name in changes[0]}
