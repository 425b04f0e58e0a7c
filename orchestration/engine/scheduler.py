"""Runs a workflow's steps, each as soon as all that it waits for has finished or been skipped.

Every arrow carries exactly one signal, so the outcome never depends on which branch is faster.
"""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal

from orchestration.errors import Failure, Halt
from orchestration.spec import START, Person
from orchestration.spec.arrows import DEFAULT_REPEATS
from orchestration.spec.plan import Link, Loop, Plan, Step, Unit
from orchestration.wording import counted

from . import paths
from .context import Context, Outcome, Produced
from .fan_out import fan_out
from .routing import route
from .state import State, merge
from .values import under_names
from .work import blame, perform, run_node


@dataclass(frozen=True, slots=True)
class Signal:
    # "earlier" is an arrow into a loop that fired before this pass; "idle" is a loop arrow in the first pass.
    kind: Literal["fired", "skipped", "failed", "halted", "earlier", "idle"]
    state: State
    carries: Sequence[Produced] = ()
    # Paths of the rejections that forbid what follows, and of those whose `rejected` arrow led here.
    barred_by: frozenset[str] = frozenset()
    following: frozenset[str] = frozenset()


Signals = Mapping[Link, Signal]


@dataclass(slots=True)
class Level:
    """How far the units of one level have come: a workflow's own, or those of one pass of a loop."""

    given: Signals
    context: Context
    spent: frozenset[Link]
    receiver: Mapping[Link, Unit]
    awaited: Counter[Unit]
    group: asyncio.TaskGroup
    sent: dict[Link, Signal] = field(default_factory=dict)
    ends: dict[Unit, State] = field(default_factory=dict)


class Scheduler:
    """One run of one workflow, outermost or nested."""

    def __init__(self, context: Context, plan: Plan) -> None:
        self.context = context
        self.plan = plan
        self.workflow = context.scope.workflow
        self.ran: dict[str, tuple[Outcome, set[str]]] = {}  # with the steps that it fired
        self.failures: dict[str, Failure] = {}

    async def run(self) -> Outcome:
        if self.workflow.simulation:
            from orchestration.episodes.simulation import simulate

            return await simulate(self.context, self.workflow.simulation)
        started = dict.fromkeys(self.plan.starts, Signal("fired", self.context.state))
        _, state = await self._run_units(self.plan.units, started, self.context, frozenset())
        if self.failures:
            in_file_order = [
                self.failures[step_id] for step_id in self.plan.steps if step_id in self.failures
            ]
            raise min(in_file_order, key=lambda failure: isinstance(failure, Halt))
        if conflict := state.conflict():
            raise Failure(conflict)
        return self._result(state)

    def _result(self, state: State) -> Outcome:
        if (named := self.workflow.result) in state.outputs and not self._is_overruled(named, state):
            answered_by = self.ran[named][0].answered_by if named in self.ran else named
            return Outcome(state.outputs[named].value, state, answered_by)
        last = [
            (step_id, self.ran[step_id][0])
            for step_id in self.plan.steps
            if step_id in self.ran and self.ran.keys().isdisjoint(self.ran[step_id][1])
        ]
        output = under_names((self.workflow.name_of(step_id), outcome.output) for step_id, outcome in last)
        return Outcome(output, state, last[0][1].answered_by if len(last) == 1 else None)

    def _is_overruled(self, named: str, state: State) -> bool:
        """Whether a person edited or rejected at an approval that followed the step's last output."""
        return any(
            (outcome.rejected or outcome.edited) and outcome.state.outputs.get(named) == state.outputs[named]
            for step_id, (outcome, _) in self.ran.items()
            if step_id != named
        )

    async def _run_units(
        self, units: Sequence[Unit], given: Signals, context: Context, spent: frozenset[Link]
    ) -> tuple[Signals, State]:
        """The signals that the units sent, and all that is known once they are done."""
        receiver = {link: unit for unit in units for link in unit.incoming if link not in given}
        async with asyncio.TaskGroup() as group:
            level = Level(given, context, spent, receiver, Counter(receiver.values()), group)
            for first in self._in_file_order([unit for unit in units if not level.awaited[unit]]):
                group.create_task(self._run_from(first, level))
        ends = [level.ends[unit] for unit in self._in_file_order(list(level.ends))]
        return level.sent, merge(ends or [context.state])

    async def _run_from(self, unit: Unit, level: Level) -> None:
        while True:
            arrived = {link: level.given.get(link) or level.sent[link] for link in unit.incoming}
            if isinstance(unit, Step):
                signals, state = await self._run_step(unit, arrived, level.context, level.spent)
            else:
                signals, state = await self._run_loop(unit, arrived, level.context, level.spent)
            level.sent.update(signals)
            followers = [level.receiver[link] for link in signals if link in level.receiver]
            if not followers:
                level.ends[unit] = state
            level.awaited.subtract(followers)
            ready = [follower for follower in dict.fromkeys(followers) if not level.awaited[follower]]
            if not ready:
                return
            unit, *others = self._in_file_order(ready)
            for other in others:
                level.group.create_task(self._run_from(other, level))

    def _in_file_order(self, units: list[Unit]) -> list[Unit]:
        return sorted(
            units, key=lambda unit: self.plan.place[unit.id if isinstance(unit, Step) else unit.head]
        )

    async def _run_step(
        self, step: Step, arrived: Signals, outer: Context, spent: frozenset[Link]
    ) -> tuple[Signals, State]:
        signals = [signal for signal in arrived.values() if signal.kind != "idle"]
        fired = [signal for signal in signals if signal.kind == "fired"]
        state = merge([signal.state for signal in signals])
        following = frozenset[str]().union(*(signal.following for signal in fired))
        barred_by = frozenset[str]().union(*(signal.barred_by for signal in signals)) - following
        previous = {produced.node: produced for signal in signals for produced in signal.carries}
        senders = [
            link.source for link, signal in arrived.items() if signal.kind == "fired" and link.step != START
        ]
        local = {"sender": senders[-1]} if senders else {}
        context = outer.at_node(step.id, state=state, previous=list(previous.values()), local=local)
        self.ran.pop(step.id, None)

        def to_all(kind: Literal["skipped", "failed", "halted"]) -> tuple[Signals, State]:
            return dict.fromkeys(step.outgoing, Signal(kind, state, barred_by=barred_by)), state

        kinds = {signal.kind for signal in signals}
        if "failed" in kinds:
            context.note("node_failed", error="A step before it failed.", upstream=True)
            return to_all("failed")
        if "halted" in kinds:
            return to_all("halted")
        if barred_by or not fired or not self._has_all_it_needs(step, arrived):
            context.note("node_skipped", reason="rejected" if barred_by else "not_reached")
            return to_all("skipped")
        try:
            return await self._work(step, context, spent, following)
        except Failure as failure:
            self.failures[step.id] = failure
            return to_all("halted" if isinstance(failure, Halt) else "failed")

    def _has_all_it_needs(self, step: Step, arrived: Signals) -> bool:
        if self.workflow.nodes[step.id].join == "any":
            return True
        # Several arrows from one step count as one, and any loop arrow starts another pass.
        kinds = [
            (link.step, signal.kind) for link, signal in arrived.items() if link not in self.plan.loop_arrows
        ]
        repeating = any(
            signal.kind == "fired" and link in self.plan.loop_arrows for link, signal in arrived.items()
        )
        return repeating or {source for source, _ in kinds} == {
            source for source, kind in kinds if kind != "skipped"
        }

    async def _work(
        self, step: Step, context: Context, spent: frozenset[Link], following: frozenset[str]
    ) -> tuple[Signals, State]:
        held: dict[str, Any] = {"held_by": context.holder} if context.holder else {}
        outcome = await run_node(context, "step", work=self._attempt, **held)
        try:
            fired = await route(context, step.outgoing, outcome, spent)
        except Failure as failure:
            blame(failure, context)
            raise
        self.ran[step.id] = self._credited(context, outcome), {link.target for link in fired}
        rejection = frozenset({context.path} if outcome.rejected else ())
        carries = [Produced(step.id, outcome.output)] if outcome.passes_on is None else outcome.passes_on
        taken = Signal("fired", outcome.state, carries, following=following | rejection)
        untaken = Signal("skipped", outcome.state, barred_by=rejection)
        return {link: taken if link in fired else untaken for link in step.outgoing}, outcome.state

    def _credited(self, context: Context, outcome: Outcome) -> Outcome:
        """What a person approves is still the answer of whoever wrote it."""
        node = self.workflow.nodes[context.node_id]
        if isinstance(node, Person) and node.approves and not (outcome.rejected or node.show):
            match context.previous:
                case [Produced(writer, _)] if writer in self.ran:
                    return replace(outcome, answered_by=self.ran[writer][0].answered_by)
        return outcome

    async def _attempt(self, context: Context) -> Outcome:
        if conflict := context.state.conflict():
            raise Failure(conflict)
        return await (fan_out if self.workflow.nodes[context.node_id].for_each else perform)(context)

    async def _run_loop(
        self, loop: Loop, arrived: Signals, outer: Context, spent: frozenset[Link]
    ) -> tuple[Signals, State]:
        context = replace(outer.at(f"#loop:{paths.part_for(loop.head)}"), node_id=loop.head)
        broken = next((signal for signal in arrived.values() if signal.kind in ("failed", "halted")), None)
        given = {link: broken or signal for link, signal in arrived.items()} | dict.fromkeys(
            loop.back, Signal("idle", outer.state)
        )
        is_entered = not broken and any(signal.kind == "fired" for signal in arrived.values())
        earlier = {
            link: replace(signal, kind="earlier") if signal.kind == "fired" else signal
            for link, signal in arrived.items()
        }
        earlier |= {link: replace(earlier[link], carries=()) for link in loop.first_versions}
        repeats: Counter[Link] = Counter()
        for number in count(1):
            used_up = frozenset(link for link in loop.back if repeats[link] >= self._budget(link, context))
            here = context.at(f"#pass{number}")
            if is_entered:
                here.note("loop_pass", number=number)
            sent, state = await self._run_units(loop.body, given, here, spent | used_up)
            broken = next((signal for signal in sent.values() if signal.kind in ("failed", "halted")), None)
            again = [link for link in loop.back if sent[link].kind == "fired"]
            if broken or not again:
                break
            if overdrawn := [link for link in again if link in used_up]:
                self.failures[loop.head] = self._spent(overdrawn[0], context, repeats[overdrawn[0]])
                broken = Signal("failed", state)
                break
            repeats.update(again)
            given = earlier | {link: replace(sent[link], state=state) for link in loop.back}
        return {link: broken or replace(sent[link], state=state) for link in loop.outgoing}, state

    def _budget(self, link: Link, context: Context) -> int:
        repeats = DEFAULT_REPEATS if link.arrow.loop is None else link.arrow.loop
        return (
            min(repeats, 1)
            if context.run.rehearsal
            else context.allowance(f"#repeats:{paths.part_for(link.id)}", repeats)
        )

    def _spent(self, link: Link, context: Context, repeats: int) -> Failure:
        name = self.workflow.name_of
        message = (
            f"The loop from {name(link.source)} back to {name(link.target)} used up its "
            f"{counted(repeats, 'repeat')}. "
            "Allow more, or set the arrow to carry on."
        )
        failure = context.reached(f"#repeats:{paths.part_for(link.id)}", message)
        failure.node = link.source
        return failure
