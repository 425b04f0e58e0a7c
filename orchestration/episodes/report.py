"""How rounds came out: in sentences, and as a run's output."""

from collections.abc import Mapping
from typing import Any, TypeGuard

from orchestration.wording import counted

from .rounds import Rounds

OUTPUT_KEYS = ("summary", "rounds", "stop_reason", "equilibrium", "totals", "environment", "trajectory")
STOPS = {
    "cap": "Stopped at the cap of {rounds}, which does not show that it had settled.",
    "plateau": "Stopped after {rounds} on a reward plateau: nobody’s reward was still changing much.",
    "equilibrium": "Stopped after {rounds} at an equilibrium.",
    "condition": "Stopped after {rounds}, when its stopping condition was met.",
    "rehearsal": "The rehearsal stopped after {rounds}. No model was asked, so the moves are placeholders.",
    None: "It completed {rounds} before it was cut short.",
}


def figure(value: float) -> str:
    if 0 < abs(value) < 0.0001:
        return f"{value:.2g}"
    return f"{value + 0:,.4f}".rstrip("0").removesuffix(".")


def summary(rounds: Rounds, labels: Mapping[str, str]) -> str:
    totals = ", ".join(f"{rounds.names[key]} {figure(total)}" for key, total in rounds.totals.items())
    stopped = STOPS[rounds.stop_reason].format(rounds=counted(len(rounds.trajectory), "round"))
    values = ", ".join(f"{label} {figure(rounds.environment[name])}" for name, label in labels.items())
    reached = [f"It ended at {values}."] if values else []
    return " ".join([stopped, *reached, *_about_equilibrium(rounds), f"Total rewards: {totals}."])


def _about_equilibrium(rounds: Rounds) -> list[str]:
    if not (verdict := rounds.verdict):
        return []
    if verdict["nash"] is None:
        return [f"It was not checked for a Nash equilibrium. {verdict['unchecked_because']}"]
    if verdict["nash"]:
        actions = rounds.trajectory[-1]["actions"]
        moves = ", ".join(f"{rounds.names[key]} “{move}”" for key, move in actions.items())
        return [f"The last moves ({moves}) are a Nash equilibrium: nobody gains by switching alone."]
    return ["The last moves are not a Nash equilibrium."] + [
        f"{rounds.names[one['participant']]} would gain {figure(one['gain'])} by playing "
        f"“{one['better']}” instead of “{one['played']}”."
        for one in verdict["deviations"]
    ]


def output_of(rounds: Rounds, labels: Mapping[str, str] | None = None) -> dict[str, Any]:
    """`labels` names the values of the environment that the summary tells."""
    return {
        "summary": summary(rounds, labels or {}),
        "rounds": len(rounds.trajectory),
        "stop_reason": rounds.stop_reason,
        "equilibrium": rounds.verdict,
        "totals": rounds.totals,
        "environment": rounds.environment,
        "trajectory": rounds.trajectory,
    }


def is_simulated(output: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(output, dict) and output.keys() == {*OUTPUT_KEYS}


def for_people(output: Any) -> Any:
    """A simulation's summary in place of all its figures. Any other output stays as it is."""
    return output["summary"] if is_simulated(output) else output
