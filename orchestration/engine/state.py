"""What a step knows. A state is never changed: each step returns a new one, and joins merge them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

MEMORY = "memory:"


class Stamped(NamedTuple):
    """An output, with a count that is higher for each later pass of a loop."""

    stamp: int
    value: Any


class Write(NamedTuple):
    writer: str
    appended: list[Any] | None  # None unless it only added to the end of a list


class Variable(NamedTuple):
    value: Any
    writes: Mapping[str, Write]  # by path
    conflict: tuple[str, str] | None = None


@dataclass(frozen=True, slots=True)
class State:
    outputs: Mapping[str, Stamped] = field(default_factory=dict)
    variables: Mapping[str, Variable] = field(default_factory=dict)
    gates: Mapping[str, tuple[dict[str, Any], ...]] = field(default_factory=dict)
    worktrees: Mapping[str, str] = field(default_factory=dict)
    clock: int = 0

    @classmethod
    def starting_with(cls, variables: Mapping[str, Any]) -> "State":
        return cls(variables={name: Variable(value, {}) for name, value in variables.items()})

    def values(self, *, memories: bool = False) -> dict[str, Any]:
        return {
            name: variable.value
            for name, variable in self.variables.items()
            if memories or not name.startswith(MEMORY)
        }

    def memory(self, name: str) -> list[Any]:
        variable = self.variables.get(MEMORY + name)
        return variable.value if variable else []

    def with_output(self, node_id: str, output: Any) -> "State":
        clock = self.clock + 1
        return replace(self, outputs={**self.outputs, node_id: Stamped(clock, output)}, clock=clock)

    def with_gate_results(self, node_id: str, *results: dict[str, Any]) -> "State":
        return replace(self, gates={**self.gates, node_id: self.gates.get(node_id, ()) + results})

    def with_worktree(self, node_id: str, folder: str) -> "State":
        return replace(self, worktrees={**self.worktrees, node_id: folder})

    def with_variables(self, updates: Mapping[str, Any], *, writer: str, path: str) -> "State":
        variables = dict(self.variables)
        for name, value in updates.items():
            before = variables.get(name) or Variable([], {})
            extends = (
                isinstance(value, list)
                and isinstance(before.value, list)
                and value[: len(before.value)] == before.value
            )
            write = Write(writer, value[len(before.value) :] if extends else None)
            variables[name] = Variable(value, {**before.writes, path: write})
        return replace(self, variables=variables)

    def conflict(self) -> str | None:
        for name, variable in self.variables.items():
            if variable.conflict:
                first, second = variable.conflict
                return (
                    f"{first} and {second} both set “{name}”, to different values, at the same time. "
                    "Give each its own variable, or run one after the other."
                )
        return None


def merge(states: Sequence[State], *, last_wins: bool = False) -> State:
    """Joins states in the order given. Lists append; other concurrent writes are marked as conflicts."""
    first, *others = {id(state): state for state in states}.values()
    if not others:
        return first
    outputs, variables = dict(first.outputs), dict(first.variables)
    gates, worktrees = dict(first.gates), dict(first.worktrees)
    for state in others:
        for node_id, output in state.outputs.items():
            if node_id not in outputs or output.stamp > outputs[node_id].stamp:
                outputs[node_id] = output
        for node_id, results in state.gates.items():
            gates[node_id] = max(gates.get(node_id, ()), results, key=len)
        for name, variable in state.variables.items():
            variables[name] = _merge_variable(variables.get(name, variable), variable, last_wins)
        worktrees.update(state.worktrees)
    return State(outputs, variables, gates, worktrees, max(state.clock for state in states))


def _merge_variable(ours: Variable, theirs: Variable, last_wins: bool) -> Variable:
    if ours is theirs:
        return ours
    only_theirs = [write for path, write in theirs.writes.items() if path not in ours.writes]
    if not only_theirs:
        return ours
    writes = {**ours.writes, **theirs.writes}
    if len(writes) == len(theirs.writes):
        return theirs
    conflict = ours.conflict or theirs.conflict
    only_ours = [write for path, write in ours.writes.items() if path not in theirs.writes]
    if all(write.appended is not None for write in only_ours + only_theirs):
        added = [item for write in only_theirs for item in write.appended or ()]
        return Variable(ours.value + added, writes, conflict)
    if not last_wins and ours.value != theirs.value:
        conflict = (only_ours[-1].writer, only_theirs[-1].writer)
    return Variable(theirs.value, writes, conflict)
