"""What a model or a person is told before making a move."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestration.engine.prompts import paragraphs, section
from orchestration.spec import Quantity, Reward, Simulation, WorkflowSpec

from .equilibrium import Environment
from .report import figure
from .rounds import Round

UPDATES = {
    "mean": "After each round, the average of everyone's changes is added to each value.",
    "sum": "After each round, the sum of everyone's changes is added to each value.",
    "python": "After each round, everyone's moves change the environment.",
}


def briefing(
    workflow: WorkflowSpec, who: str, number: int, environment: Environment, recent: Sequence[Round]
) -> str:
    """It holds nobody else's reward, reasons or beliefs, and no move of this round."""
    simulation, node, name_of = workflow.simulation, workflow.nodes[who], workflow.name_of
    assert simulation
    others = ", ".join(name_of(key) for key in workflow.participants if key != who)
    values = [
        f"- {_titled(simulation, name)}: {figure(environment[name])}{_bounds(quantity, simulation)}"
        for name, quantity in simulation.environment.items()
    ]
    moves = [
        f"- {name}"
        + (f": {move.description}" if move.description else "")
        + (f" ({_move(simulation, move.changes)})" if move.changes else "")
        for name in simulation.moves_among(node.allowed_moves)
        for move in [simulation.moves[name]]
    ]
    earlier = [
        f"- Round {played['round']}: "
        + "; ".join(f"{name_of(key)}: {_move(simulation, move)}" for key, move in played["actions"].items())
        + f". You got {figure(played['rewards'][who])}."
        for played in recent
    ]
    return paragraphs(
        f"You are {name_of(who)}. This is round {number} of at most {simulation.max_rounds}."
        + (f" The others ({others}) move at the same time as you." if others else ""),
        section("The environment", "\n".join([*values, UPDATES[simulation.update]] if values else [])),
        section("Your reward in each round is the sum of", _reward(simulation, node.reward or Reward())),
        section("The latest rounds", "\n".join(earlier)),
        section("Choose one move", "\n".join(moves))
        or "Make your move: for each value, the amount to add to it (negative to lower it, 0 to leave it).",
    )


def _titled(simulation: Simulation, name: str) -> str:
    label = simulation.label_of(name)
    return name if label == name else f"{label} ({name})"


def _bounds(quantity: Quantity, simulation: Simulation) -> str:
    limits = {
        "at least": quantity.min,
        "at most": quantity.max,
        "one move changes it by at most": None if simulation.moves else quantity.step,
    }
    said = ", ".join(f"{words} {figure(limit)}" for words, limit in limits.items() if limit is not None)
    return f" ({said})" if said else ""


def _move(simulation: Simulation, move: str | Mapping[str, Any]) -> str:
    if isinstance(move, str):
        return move
    changes = [f"{simulation.label_of(name)} {change:+g}" for name, change in move.items() if change]
    return ", ".join(changes) or "no change"


def _reward(simulation: Simulation, reward: Reward) -> str:
    parts = [
        *(f"{weight:g} × {simulation.label_of(name)}" for name, weight in reward.weights.items()),
        *(
            f"{payoff:g} if you play “{own}” against “{other}”"
            for own, row in reward.payoffs.items()
            for other, payoff in row.items()
        ),
        f"{reward.base:g}" if reward.base else "",
        reward.formula.strip(),
    ]
    return "\n".join(f"- {part}" for part in parts if part)
