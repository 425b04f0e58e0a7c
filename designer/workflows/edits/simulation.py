"""Sets up a simulation, changes who plays in it, and keeps its names right."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from orchestration.errors import BadInput
from orchestration.spec import NODE_TYPES, BaseNode, Fixed, Reward, Simulation, WorkflowSpec
from orchestration.spec.renaming import named_in_code, rename

from . import nodes
from .arrows import with_nodes, with_starts
from .edit import Edit, Selection
from .ids import new_id

T = TypeVar("T")
KEPT_BY_ANY_PLAYER = ("name", "description", "reward", "allowed_moves", "position")
FIRST_UPDATE = '''def main(environment, actions, round_number):
    """Return the values that change, by name."""
    return {name: value for name, value in environment.items()}
'''
FIRST_STRATEGY = '''def main(environment, history, me, round_number):
    """Return this round's move."""
    return {move}
'''


def set_up(spec: WorkflowSpec, kind: str) -> Edit:
    spec = spec.model_copy(update={"simulation": spec.simulation or Simulation()})
    for _ in range(0 if spec.nodes else 2):
        spec = add_participant(spec, kind).spec
    return Edit(spec, "Set up a simulation", Selection(), "simulation.environment")


def add_participant(spec: WorkflowSpec, kind: str) -> Edit:
    """The newcomer is played as the latest participant is, or else by `kind`."""
    nodes.require_room(spec, 1)
    playing = spec.participants
    if not spec.simulation:
        raise BadInput("This workflow is no longer a simulation.")
    taken = set(map(spec.name_of, spec.nodes))
    name = nodes.unused_name(f"Participant {len(playing) + 1}", taken)
    node_id = new_id(spec, name, "participant")
    player = _player(spec.simulation, spec.nodes[playing[-1]].kind if playing else kind, {"name": name})
    changed = with_starts(with_nodes(spec, {node_id: player}), [*playing, node_id])
    return Edit(changed, f"Added “{name}”", Selection.of(node_id), "name")


def play_as(spec: WorkflowSpec, node_id: str, kind: str) -> Edit:
    node = spec.nodes[node_id]
    if kind == node.kind:
        return Edit(spec, "")
    if not spec.simulation or kind not in NODE_TYPES:
        raise BadInput("Only a simulation's participant can be given another kind of player.")
    player = _player(spec.simulation, kind, {key: getattr(node, key) for key in KEPT_BY_ANY_PLAYER})
    return Edit(with_nodes(spec, {node_id: player}), f"Changed who plays “{spec.name_of(node_id)}”")


def _player(simulation: Simulation, kind: str, settings: dict[str, Any]) -> BaseNode:
    first_move = next(iter(simulation.moves_among(settings.get("allowed_moves", []))), "")
    if kind == "python":
        settings["code"] = FIRST_STRATEGY.format(
            move=repr(first_move or dict.fromkeys(simulation.environment, 0))
        )
    elif kind == "fixed":
        settings["move"] = first_move
    return NODE_TYPES[kind].model_validate(settings)


def with_update_code(spec: WorkflowSpec) -> WorkflowSpec:
    """An update in Python starts from an example, which goes again if it was never touched."""
    simulation = spec.simulation
    if not simulation or simulation.update_code not in ("", FIRST_UPDATE):
        return spec
    return _with_rules(spec, update_code=FIRST_UPDATE if simulation.update == "python" else "")


def name_value_after_label(spec: WorkflowSpec, place: int) -> WorkflowSpec:
    """A value's name follows its label, so that formulas read well, unless some Python uses the name."""
    assert spec.simulation
    old, quantity = list(spec.simulation.environment.items())[place]
    new = new_id(spec, quantity.label, old, own=old)
    if new == old or old in spec.nodes or named_in_code(spec, old):
        return spec
    return following_value(
        _with_rules(spec, environment=_rekeyed(spec.simulation.environment, old, new)), old, new
    )


def following_value(spec: WorkflowSpec, old: str, new: str) -> WorkflowSpec:
    """Rewards and moves follow a value of the environment to its new name, or without one forget it."""
    assert spec.simulation
    moves = {
        name: move.model_copy(update={"changes": _rekeyed(move.changes, old, new)})
        for name, move in spec.simulation.moves.items()
    }

    def followed(node: BaseNode) -> dict[str, Any]:
        update = _with_reward(node, lambda reward: {"weights": _rekeyed(reward.weights, old, new)})
        return update | ({"changes": _rekeyed(node.changes, old, new)} if isinstance(node, Fixed) else {})

    spec = _with_each_node(_with_rules(spec, moves=moves), followed)
    return rename(spec, old, new, as_value=True) if new else spec


def following_move(spec: WorkflowSpec, old: str, new: str) -> WorkflowSpec:
    """The same for a named move, also where a formula quotes it."""
    assert spec.simulation
    quoted = re.compile(rf"""(?<!\[)(["']){re.escape(old)}\1""")

    def in_formula(formula: str) -> str:
        return quoted.sub(lambda _: repr(new), formula) if new else formula

    def in_reward(reward: Reward) -> dict[str, Any]:
        rows = {own: _rekeyed(row, old, new) for own, row in _rekeyed(reward.payoffs, old, new).items()}
        return {
            "payoffs": {own: row for own, row in rows.items() if row},
            "formula": in_formula(reward.formula),
        }

    def followed(node: BaseNode) -> dict[str, Any]:
        allowed = list(_rekeyed(dict.fromkeys(node.allowed_moves), old, new))
        own = {"move": new} if isinstance(node, Fixed) and node.move == old else {}
        return _with_reward(node, in_reward) | {"allowed_moves": allowed} | own

    return _with_each_node(_with_rules(spec, until=in_formula(spec.simulation.until)), followed)


def _rekeyed(entries: Mapping[str, T], old: str, new: str) -> dict[str, T]:
    return {new if key == old else key: value for key, value in entries.items() if new or key != old}


def _with_reward(node: BaseNode, change: Callable[[Reward], dict[str, Any]]) -> dict[str, Any]:
    reward = node.reward and node.reward.model_copy(update=change(node.reward))
    return {"reward": None if reward == Reward() else reward}


def _with_each_node(spec: WorkflowSpec, change: Callable[[BaseNode], dict[str, Any]]) -> WorkflowSpec:
    return with_nodes(spec, {key: node.model_copy(update=change(node)) for key, node in spec.nodes.items()})


def _with_rules(spec: WorkflowSpec, **rules: Any) -> WorkflowSpec:
    assert spec.simulation
    return spec.model_copy(update={"simulation": spec.simulation.model_copy(update=rules)})
