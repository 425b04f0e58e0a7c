"""Patterns wire ordinary nodes. Each takes a workflow and some of its node ids, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations
from typing import Any

from orchestration.errors import BadInput

from .arrows import ARROW_KINDS, ARROW_TYPES, ArrowKind, Then
from .base import MAX_ARROWS, MAX_NODES
from .fields import OutputField
from .gates import ForEach
from .names import reference
from .nodes import Agent, Decision
from .workflow import Node, WorkflowSpec

# Who the manager is, and what it was to deliver and to whom.
SYNTHESIS_INHERITS = (
    "instructions", "instructions_file", "persona", "model", "expected_output", "guardrails", "then", "route",
)  # fmt: skip


class Wiring:
    """A workflow being rewired. The arrows that the chosen nodes had among themselves are replaced."""

    def __init__(
        self, workflow: WorkflowSpec, ids: Sequence[str], *, at_least: int, agents_only: bool
    ) -> None:
        if unknown := [node_id for node_id in ids if node_id not in workflow.nodes]:
            raise BadInput(f"There is no node called “{unknown[0]}”.")
        if len(set(ids)) < max(at_least, len(ids)):
            raise BadInput(f"This pattern needs at least {at_least} different nodes.")
        if others := [
            node_id for node_id in ids if agents_only and not isinstance(workflow.nodes[node_id], Agent)
        ]:
            raise BadInput(f"This pattern is for agents, and {workflow.name_of(others[0])} is not one.")
        self.workflow, self.ids = workflow, list(ids)
        self.nodes = dict(workflow.nodes)
        self.settings: dict[str, Any] = {}
        for node_id in ids:
            node = self.nodes[node_id]
            kinds = [kind for kind in ARROW_KINDS if hasattr(node, kind)]
            self.set(
                node_id,
                **{kind: [arrow for arrow in getattr(node, kind) if arrow.to not in ids] for kind in kinds},
            )
            if getattr(node, "handoffs", None) and not getattr(self.nodes[node_id], "handoffs", None):
                self.set(node_id, must_hand_off=False)

    def set(self, node_id: str, **settings: Any) -> None:
        self.nodes[node_id] = self.nodes[node_id].model_copy(update=settings)

    def arrow(self, source: str, kind: ArrowKind, target: str, **settings: Any) -> None:
        self.set(
            source, **{kind: [*getattr(self.nodes[source], kind), ARROW_TYPES[kind](to=target, **settings)]}
        )

    def add(self, wanted: str, node: Node) -> str:
        taken = {*self.nodes, *self.workflow.inputs, *self.workflow.variables}
        node_id = next(
            name
            for number in range(1, len(taken) + 2)
            if (name := wanted + f"_{number}" * (number > 1)) not in taken
        )
        self.nodes[node_id] = node
        return node_id

    def done(self, *entries: str) -> WorkflowSpec:
        """Where the run started at a chosen node, it now starts at the pattern's entries."""
        _require_room(len(self.nodes), sum(1 for node in self.nodes.values() for _ in node.arrows()))
        starts = self.workflow.starts
        if any(start in self.ids for start in starts):
            starts = [*entries, *(start for start in starts if start not in self.ids)]
        start = [] if starts == [next(iter(self.nodes))] else starts
        return self.workflow.model_copy(update={"nodes": self.nodes, "start": start, **self.settings})


def _require_room(nodes: int, arrows: int) -> None:
    if nodes > MAX_NODES or arrows > MAX_ARROWS:
        raise BadInput(
            f"A workflow can have at most {MAX_NODES:,} nodes and {MAX_ARROWS:,} arrows, "
            "and this pattern would make more."
        )


def _is_plain(arrow: Then) -> bool:
    return arrow == Then(to=arrow.to)


def pipeline(wiring: Wiring) -> WorkflowSpec:
    for source, target in pairwise(wiring.ids):
        wiring.arrow(source, "handoffs", target)
        wiring.set(source, must_hand_off=True)
    wiring.set(wiring.ids[-1], must_hand_off=False)
    return wiring.done(wiring.ids[0])


def star(wiring: Wiring) -> WorkflowSpec:
    hub, *spokes = wiring.ids
    for spoke in spokes:
        wiring.arrow(hub, "calls", spoke)
    return wiring.done(hub)


def mesh(wiring: Wiring) -> WorkflowSpec:
    _require_room(len(wiring.nodes), len(wiring.ids) * (len(wiring.ids) - 1))
    for source, target in permutations(wiring.ids, 2):
        wiring.arrow(source, "calls", target)
    return wiring.done(wiring.ids[0])


def router(wiring: Wiring) -> WorkflowSpec:
    first, *specialists = wiring.ids
    for specialist in specialists:
        wiring.arrow(first, "handoffs", specialist)
    wiring.set(first, must_hand_off=True)
    return wiring.done(first)


def sequential(wiring: Wiring) -> WorkflowSpec:
    for source, target in pairwise(wiring.ids):
        wiring.arrow(source, "then", target)
    return wiring.done(wiring.ids[0])


def parallel(wiring: Wiring) -> WorkflowSpec:
    join = wiring.add("all_results", Decision(name="All results"))
    feeders = {
        edge.source for edge in wiring.workflow.edges() if edge.kind == "then" and edge.arrow.to in wiring.ids
    } - set(wiring.ids)
    onward = [arrows for node_id in wiring.ids if (arrows := wiring.nodes[node_id].then)]
    if onward and all(arrows == onward[0] for arrows in onward) and all(map(_is_plain, onward[0])):
        # What followed these steps now follows their gathered answers.
        wiring.set(join, then=onward[0])
        for node_id in wiring.ids:
            wiring.set(node_id, then=[])
    for node_id in wiring.ids:
        wiring.arrow(node_id, "then", join)
    for feeder in feeders:
        arrows = wiring.nodes[feeder].then
        entry = next(arrow for arrow in arrows if arrow.to in wiring.ids)
        missing = [node_id for node_id in wiring.ids if all(arrow.to != node_id for arrow in arrows)]
        wiring.set(feeder, then=[*arrows, *(entry.model_copy(update={"to": node_id}) for node_id in missing)])
    return wiring.done(*wiring.ids)


def manager(wiring: Wiring) -> WorkflowSpec:
    planner_id, *workers = wiring.ids
    workflow, planner = wiring.workflow, wiring.nodes[planner_id]
    assert isinstance(planner, Agent)
    team = "; ".join(f"{worker} is {_role(workflow, worker)}" for worker in workers)
    task_fields = [
        OutputField(name="worker", type="choice", choices=workers, description=f"Who does it: {team}"),
        OutputField(name="description", description="What to do."),
        OutputField(name="expected_output", description="What the result should look like."),
        OutputField(name="context", description="Anything else that the worker must know.", required=False),
    ]
    plan_fields = [
        OutputField(
            name="execution",
            type="choice",
            choices=["parallel", "sequential"],
            description="Sequential if a task needs the results of earlier ones.",
        ),
        OutputField(name="tasks", type="list", at_least=1, fields=task_fields),
    ]
    plan = reference(planner_id)
    each = ForEach(
        in_=f"{plan}['tasks']", worker="item['worker']", in_order_if=f"{plan}['execution'] == 'sequential'"
    )
    work = wiring.add(
        "tasks", Agent(name="Tasks", description="Gives each task to its worker", for_each=each)
    )
    inherited = {key: getattr(planner, key) for key in SYNTHESIS_INHERITS}
    goal = f"\n\nThe goal: {planner.task}" if planner.task else ""
    synthesis = Agent(
        name="Synthesis",
        description="Combines the results",
        task=f"Combine the results of these tasks into one final answer.{goal}\n\nThe plan: "
        f"{{{{ {plan}['tasks'] }}}}",
        **inherited,
    )
    last = wiring.add("synthesis", synthesis)
    wiring.set(
        planner_id,
        output=plan_fields,
        expected_output="",
        then=[],
        task=f"Break the request into tasks for your workers.{goal}",
    )
    wiring.arrow(planner_id, "then", work)
    for worker in workers:
        wiring.arrow(work, "calls", worker)
    wiring.arrow(work, "then", last)
    return wiring.done(planner_id)


def _role(workflow: WorkflowSpec, node_id: str) -> str:
    node = workflow.nodes[node_id]
    persona = getattr(node, "persona", None)
    about = node.description or (persona and persona.objective)
    return workflow.name_of(node_id) + (f" ({about})" if about else "")


def review_loop(wiring: Wiring) -> WorkflowSpec:
    *drafters, reviewer = wiring.ids
    for source, target in pairwise(wiring.ids):
        wiring.arrow(source, "then", target)
    verdict = [
        OutputField(name="approved", type="yes_no", description="Whether the work is ready as it is."),
        OutputField(name="feedback", description="What must change, if anything."),
    ]
    if all(map(_is_plain, wiring.nodes[reviewer].then)):
        # The reviewer's answer is only a verdict, and what follows needs the work as well.
        reached = {arrow.to for arrow in wiring.nodes[drafters[-1]].then}
        for arrow in wiring.nodes[reviewer].then:
            if arrow.to not in reached:
                wiring.arrow(drafters[-1], "then", arrow.to)
    onward = [
        arrow if arrow.if_ else arrow.model_copy(update={"otherwise": True})
        for arrow in wiring.nodes[reviewer].then
    ]
    wiring.set(reviewer, output=verdict, then=onward)
    wiring.arrow(
        reviewer,
        "then",
        drafters[0],
        if_="not output['approved']",
        when="needs changes",
        loop=3,
        carry_on=True,
    )
    if not onward:
        wiring.settings["result"] = drafters[-1]
    return wiring.done(drafters[0])


@dataclass(frozen=True)
class Pattern:
    label: str
    help: str
    wire: Callable[[Wiring], WorkflowSpec]
    agents_only: bool = True
    at_least: int = 2

    def apply(self, workflow: WorkflowSpec, node_ids: Sequence[str]) -> WorkflowSpec:
        return self.wire(Wiring(workflow, node_ids, at_least=self.at_least, agents_only=self.agents_only))


PATTERNS = {
    "sequential": Pattern(
        "Sequential", "Each works on what the one before produced.", sequential, agents_only=False
    ),
    "parallel": Pattern(
        "Parallel", "All work at once, and their answers are gathered.", parallel, agents_only=False
    ),
    "router": Pattern("Router", "The first picks which of the others takes over.", router),
    "pipeline": Pattern("Pipeline", "Each hands off to the next, with a note.", pipeline),
    "star": Pattern("Star", "The first asks the others for help, and answers.", star),
    "mesh": Pattern("Mesh", "Everyone can ask everyone else for help.", mesh),
    "manager": Pattern(
        "Manager", "The first plans tasks for the others, then combines their results.", manager
    ),
    "review_loop": Pattern(
        "Review loop", "The last reviews the work, and sends it back until it is ready.", review_loop
    ),
}
