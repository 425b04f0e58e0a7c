"""What a valid move is, and how a participant's answer is read as one."""

from contextlib import suppress
from typing import Any

from orchestration.engine.values import read_json, shorten
from orchestration.errors import Failure
from orchestration.spec import Simulation
from orchestration.spec.simulation_checks import problems_with_changes

from .rounds import finite


class BadMove(Failure):
    pass


def schema_for(simulation: Simulation, named: list[str]) -> dict[str, Any]:
    """The answer that a model has to give."""

    def change(largest: float | None) -> dict[str, Any]:
        return {"type": "number"} | ({} if largest is None else {"minimum": -largest, "maximum": largest})

    changes = {name: change(quantity.largest_change) for name, quantity in simulation.environment.items()}
    move = {"type": "string", "enum": named} if named else _object(changes)
    return _object({"reason": {"type": "string", "description": "Why, in one sentence."}, "move": move})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def read_answer(simulation: Simulation, named: list[str], answer: Any) -> dict[str, Any]:
    """{move} or {move, reason}, from that or from a bare move, as data or as JSON text."""
    if isinstance(answer, str) and answer not in named:
        with suppress(ValueError):
            answer = read_json(answer)
    wrapped = answer if isinstance(answer, dict) and "move" in answer else {"move": answer}
    move = _named(named, wrapped["move"]) if named else _changes(simulation, wrapped["move"])
    return {"move": move} | ({"reason": str(wrapped["reason"])} if wrapped.get("reason") else {})


def _named(named: list[str], move: Any) -> str:
    name = str(move) if str(move) in named else str(move).strip()
    if name not in named:
        raise BadMove(f"“{shorten(move, 80)}” is not one of its moves: {', '.join(named)}.")
    return name


def _changes(simulation: Simulation, move: Any) -> dict[str, float]:
    if not isinstance(move, dict):
        names = ", ".join(simulation.environment)
        raise BadMove(f"“{shorten(move, 80)}” is not a move, which gives a number for any of: {names}.")
    try:
        changes = {name: finite(change, f"Its change to “{name}”") for name, change in move.items()}
    except Failure as failure:
        raise BadMove(str(failure)) from None
    for problem in problems_with_changes(simulation, changes):
        raise BadMove(f"Its move {problem}")
    return dict.fromkeys(simulation.environment, 0.0) | changes
