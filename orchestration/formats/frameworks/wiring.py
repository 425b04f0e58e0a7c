"""The order of a full program's steps: a StateGraph for LangGraph, and plain Python for the others."""

from collections import defaultdict
from collections.abc import Sequence

from orchestration.spec.plan import Loop, Step, Unit

from .layout import Code, call, statement
from .work import Work


def waits_for(units: Sequence[Unit], back: Sequence[object] = ()) -> dict[Unit, list[Unit]]:
    """The units among these that each one follows, apart from the arrows that lead back."""
    owners = {
        step_id: unit for unit in units for step_id in ([unit.id] if isinstance(unit, Step) else unit.members)
    }
    return {
        unit: [
            *dict.fromkeys(
                owners[link.step] for link in unit.incoming if link.step in owners and link not in back
            )
        ]
        for unit in units
    }


def layers(waits: dict[Unit, list[Unit]]) -> list[list[Unit]]:
    """Groups that can work side by side, each after the one before."""
    depths: dict[Unit, int] = {}
    groups = defaultdict(list)
    for unit, earlier in waits.items():
        depths[unit] = max((depths[other] + 1 for other in earlier), default=0)
        groups[depths[unit]].append(unit)
    return [groups[depth] for depth in sorted(groups)]


def write(work: Work) -> list[str]:
    wiring = _Wiring(work)
    loops = [statement(f"{wiring.name(loop)} = ", wiring.loop(loop)) for loop in work.scope.plan.loops()]
    rest = wiring.graph() if work.export.target.key == "langgraph" else wiring.function()
    return [*(["\n".join(loops)] if loops else []), *rest]


class _Wiring:
    def __init__(self, work: Work) -> None:
        self.work, self.plan = work, work.scope.plan
        self.runner = work.export.names_of(work.scope)[1]
        self.lines: list[str] = []
        self.functions: list[str] = []

    def name(self, unit: Unit) -> str:
        if isinstance(unit, Step):
            return self.work.name(unit.id)
        return self.work.export.names.of(unit, f"{unit.head}_loop")

    def loop(self, loop: Loop) -> object:
        self.work.use("loops")
        members = sorted(loop.members, key=self.plan.place.__getitem__)
        steps = [Code(self.work.name(member)) for member in members]
        first = [[link.source, link.target] for link in loop.first_versions]
        if first:
            self.work.use("first_versions")
        return call("Loop", Code(self.work.name(loop.head)), steps, *first)

    def graph(self) -> list[str]:
        self.lines = ["builder = StateGraph(State)"]
        firsts, lasts = self._add(self.plan.units)
        for first in firsts:
            self._say("add_edge", Code("START"), first)
        for last in lasts:
            self._say("add_edge", last, Code("END"))
        saver = None
        if self.work.scope is not self.work.export.top:
            saver = Code("False")
        elif "pauses" in self.work.export.features:
            saver = Code("InMemorySaver()")
        self.lines.append(statement(f"{self.runner} = ", call("builder.compile", checkpointer=saver)))
        return ["\n".join(self.lines)]

    def _say(self, method: str, *args: object) -> None:
        self.lines.append(statement("", call(f"builder.{method}", *args)))

    def _add(self, units: Sequence[Unit], back: Sequence[object] = ()) -> tuple[list[str], list[str]]:
        """Adds the units, and gives the graph nodes that they begin and end with."""
        waits = waits_for(units, back)
        ends = {unit: self._add_unit(unit) for unit in units}
        for unit, earlier in waits.items():
            if earlier:
                self._join([ends[other][1] for other in earlier], ends[unit][0])
        followed = {other for earlier in waits.values() for other in earlier}
        return (
            [ends[unit][0] for unit in units if not waits[unit]],
            [ends[unit][1] for unit in units if unit not in followed],
        )

    def _join(self, earlier: list[str], later: str) -> None:
        self._say("add_edge", earlier if earlier[1:] else earlier[0], later)

    def _add_unit(self, unit: Unit) -> tuple[str, str]:
        name = self.name(unit)
        if isinstance(unit, Step):
            self._say("add_node", name, Code(f"{name}.step"))
            return name, name
        enter, end_pass, leave = methods = [f"{name}.{method}" for method in ("enter", "end_pass", "leave")]
        for method in methods:
            self._say("add_node", method, Code(method))
        [head], lasts = self._add(unit.body, unit.back)
        self._say("add_edge", enter, head)
        self._join(lasts, end_pass)
        self._say("add_conditional_edges", end_pass, Code(f"{name}.goes_on"), {True: head, False: leave})
        return enter, leave

    def function(self) -> list[str]:
        self._define(self.runner, self._advance(self.plan.units, (), 1))
        return self.functions

    def _define(self, name: str, lines: list[str]) -> None:
        self.functions.append("\n".join([f"async def {name}(state: State) -> None:", *lines]))

    def _advance(self, units: Sequence[Unit], back: Sequence[object], depth: int) -> list[str]:
        return [
            _advancing([self._callable(unit) for unit in layer], depth)
            for layer in layers(waits_for(units, back))
        ]

    def _callable(self, unit: Unit) -> str:
        name = self.name(unit)
        if isinstance(unit, Step):
            return f"{name}.step"
        function = self.work.export.names.of((unit, "function"), f"run_{name}")
        lines = [
            _advancing([f"{name}.enter"], 1),
            "    while True:",
            *self._advance(unit.body, unit.back, 2),
            _advancing([f"{name}.end_pass"], 2),
            f"        if not {name}.goes_on(state):",
            "            break",
        ]
        self._define(function, lines)
        return function


def _advancing(steps: list[str], depth: int) -> str:
    return statement("", call("await advance", Code("state"), *map(Code, steps)), depth)
