"""What the panel shows of a simulation: which settings apply, and the tables of numbers."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from orchestration.errors import BadInput
from orchestration.spec import BaseNode, Fixed, Move, Person, Reward, Simulation, WorkflowSpec
from orchestration.spec.names import reference

from ..edits import conditions
from ..edits.slots import Slot
from .scene import Scene

PLAYERS = {
    "agent": "A model",
    "fixed": "A fixed move",
    "python": "Python",
    "workflow": "A workflow",
    "person": "A person",
}
# What has been typed of a number before it is one.
UNFINISHED_NUMBERS = ("", "-", "+", ".", "-.")
NOT_FOR_PARTICIPANTS = ("for_each", "output", "coding_agent", "join", "route", "needs_approval")


class Cell(NamedTuple):
    row: str
    column: str
    label: str
    value: str


def applies(slot: Slot, scene: Scene) -> bool:
    """False for a setting that means nothing as things stand. It is shown only while set."""
    simulation, attribute = scene.spec.simulation, slot.setting.attribute
    if not simulation or (isinstance(slot.owner, BaseNode) and scene.node_id not in scene.spec.participants):
        return not slot.field_is(BaseNode, "reward", "allowed_moves")
    depends: dict[str, Any] = {}
    match slot.owner:
        case Simulation():
            depends = {
                "update": simulation.environment,
                "update_code": simulation.update == "python",
                "window": simulation.stop == "plateau",
                "threshold": simulation.stop == "plateau",
                "until": simulation.stop == "condition",
            }
        case Move() | Reward():
            depends = dict.fromkeys(["changes", "weights"], simulation.environment) | {
                "payoffs": simulation.moves
            }
        case BaseNode():
            if isinstance(slot.owner, Fixed) and slot.group and attribute != "allowed_moves":
                return False
            depends = dict.fromkeys(["move", "allowed_moves"], simulation.moves)
            depends |= {"changes": simulation.environment and not simulation.moves}
            depends |= dict.fromkeys(NOT_FOR_PARTICIPANTS, False)
            if isinstance(slot.owner, Person):
                depends |= dict.fromkeys(["wants", "choices", "show"], False)
        case WorkflowSpec():
            depends = {"result": False}
    return bool(depends.get(attribute, True))


def field_rank(slot: Slot) -> int:
    """Fields keep the spec's order, except that the rules come first, and a fixed move's reward last."""
    return -1 if slot.field_is(WorkflowSpec, "simulation") else int(slot.field_is(Fixed, "reward"))


def table_of(slot: Slot, scene: Scene, as_text: Callable[[Any], str]) -> dict[str, Any]:
    """A box for each value of the environment, or for each pair of moves. Unknown names can be emptied."""
    simulation, amounts = scene.spec.simulation or Simulation(), slot.value
    if not slot.field_is(Reward, "payoffs"):
        labels = {name: simulation.label_of(name) for name in [*simulation.environment, *amounts]}
        rows = [
            (label, [Cell(name, "", label, as_text(amounts.get(name)))]) for name, label in labels.items()
        ]
        return {"columns": [], "rows": rows}
    own = simulation.moves_among(scene.node.allowed_moves if scene.node else [])
    columns = list(dict.fromkeys([*simulation.moves, *(name for row in amounts.values() for name in row)]))
    rows = [
        (
            move,
            [
                Cell(move, other, f"{move} against {other}", as_text(amounts.get(move, {}).get(other)))
                for other in columns
            ],
        )
        for move in dict.fromkeys([*own, *amounts])
    ]
    return {"columns": columns, "rows": rows}


def read_table(slot: Slot, texts: list[str]) -> dict[str, Any]:
    """Each cell sends its row, its column and what was typed."""
    amounts: dict[str, Any] = {}
    if len(texts) % 3:
        raise BadInput("That table could not be read. Reload the page and try again.")
    for row, column, text in zip(texts[::3], texts[1::3], texts[2::3], strict=True):
        if text.strip() in UNFINISHED_NUMBERS:
            continue
        if slot.field_is(Reward, "payoffs"):
            amounts.setdefault(row, {})[column] = conditions.number(text)
        else:
            amounts[row] = conditions.number(text)
    return amounts


def formula_help(slot: Slot, spec: WorkflowSpec) -> str:
    if not spec.simulation or not (slot.field_is(Reward, "formula") or slot.field_is(Simulation, "until")):
        return ""
    ids = [reference(key) for key in spec.participants]
    uses = [_listed(spec.simulation.environment), "round_number"]
    if slot.field_is(Reward, "formula"):
        uses += ["move (its own)", f"{_listed(ids)} (each one’s move)" if ids else ""]
    else:
        uses += [f"totals[{key!r}]" for key in spec.participants[:1]]
    return f" It can use {_listed(filter(None, uses))}."


def _listed(names: Iterable[Any]) -> str:
    return ", ".join(list(names)[:12])


def participants_of(spec: WorkflowSpec) -> list[dict[str, Any]]:
    return [
        {
            "id": key,
            "name": spec.name_of(key),
            "player": PLAYERS.get(node.kind, node.noun),
            "lacks_reward": not node.reward,
        }
        for key in spec.participants
        for node in [spec.nodes[key]]
    ]


def first_player(scene: Scene) -> str:
    """Without a model, a new simulation is one that can be run at once."""
    return "agent" if scene.workspace_preset else "fixed"
