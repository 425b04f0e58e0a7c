"""Which nodes are steps, what each waits for, and where the loops are.

Every cycle of `then` arrows is folded into a Loop, so the units at any one level have no cycle.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from orchestration.errors import BadInput

from .arrows import Then
from .base import START
from .nodes import Agent
from .workflow import WorkflowSpec, edge_id

MAX_LOOP_NESTING = 40


@dataclass(frozen=True, eq=False)
class Link:
    """A `then` arrow. It leaves `source`, which is `step` or an agent that `step` can hand off to."""

    id: str
    step: str
    source: str
    arrow: Then

    @property
    def target(self) -> str:
        return self.arrow.to


@dataclass(eq=False)
class Step:
    id: str
    incoming: list[Link] = field(default_factory=list)
    outgoing: list[Link] = field(default_factory=list)


@dataclass(eq=False)
class Loop:
    """Seen from outside, one step. `back` holds the arrows that lead to `head` again."""

    head: str
    members: frozenset[str]
    body: "list[Step | Loop]"
    back: list[Link]
    incoming: list[Link]
    outgoing: list[Link]
    # Arrows from outside that bring a first version, which later passes replace.
    first_versions: list[Link]


Unit = Step | Loop


@dataclass
class Plan:
    starts: list[Link]
    steps: dict[str, Step]
    units: list[Unit]  # each comes after all that it waits for
    # A step, and an agent that can take over from it but whose arrows wait for that agent's own step.
    deferred: list[tuple[str, str]]

    @cached_property
    def place(self) -> dict[str, int]:
        """Each step's place in the file."""
        return {step_id: place for place, step_id in enumerate(self.steps)}

    @cached_property
    def loop_arrows(self) -> frozenset[Link]:
        return frozenset(link for loop in self.loops() for link in loop.back)

    def loops(self) -> Iterator[Loop]:
        pending = list(self.units)
        while pending:
            if isinstance(unit := pending.pop(), Loop):
                yield unit
                pending += unit.body


def reach(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> list[str]:
    """`starts` and all that follows from them, depth first."""
    seen: dict[str, None] = {}
    pending = list(starts)[::-1]
    while pending:
        if (current := pending.pop()) not in seen:
            seen[current] = None
            pending += list(following(current))[::-1]
    return list(seen)


def handoff_targets(workflow: WorkflowSpec, node_id: str) -> list[str]:
    node = workflow.nodes.get(node_id)
    return (
        [arrow.to for arrow in node.handoffs if arrow.to in workflow.nodes] if isinstance(node, Agent) else []
    )


def team_of(workflow: WorkflowSpec, node_id: str) -> list[str]:
    """A node, and every agent that a chain of handoffs from it can reach."""
    return reach([node_id], lambda member: handoff_targets(workflow, member))


def plan(workflow: WorkflowSpec, starts: Iterable[str] | None = None) -> Plan:
    nodes = workflow.nodes
    first = [node_id for node_id in (starts or workflow.starts) if node_id in nodes]

    def then_targets(node_id: str) -> list[str]:
        return [arrow.to for arrow in nodes[node_id].then if arrow.to in nodes]

    reached = reach(first, lambda node_id: then_targets(node_id) + handoff_targets(workflow, node_id))
    step_ids = {*first, *(target for node_id in reached for target in then_targets(node_id))}

    @cache
    def after(node_id: str) -> frozenset[str]:
        return frozenset(reach(then_targets(node_id), then_targets))

    def has_own_turn(member: str, step_id: str) -> bool:
        """Such a member's arrows wait for that turn, or they would be taken twice."""
        return member in step_ids and (member in after(step_id) or step_id in after(member))

    teams = {node_id: team_of(workflow, node_id) for node_id in nodes if node_id in step_ids}
    deferred = [
        (step_id, member)
        for step_id, team in teams.items()
        for member in team[1:]
        if has_own_turn(member, step_id)
    ]
    start_links = [
        Link(edge_id(START, "start", place), START, START, Then(to=to)) for place, to in enumerate(first)
    ]
    steps, order = _linked(workflow, start_links, teams, set(deferred))
    if len(order) < len(steps):
        # A turn that only the agent's own arrows lead to would never come, so they cannot wait for it.
        coming = set(order)
        deferred = [(step_id, member) for step_id, member in deferred if member in coming]
        steps, order = _linked(workflow, start_links, teams, set(deferred))
    return Plan(start_links, steps, _fold(workflow, steps, order, frozenset(), 0), deferred)


def _linked(
    workflow: WorkflowSpec, starts: list[Link], teams: dict[str, list[str]], deferred: set[tuple[str, str]]
) -> tuple[dict[str, Step], list[str]]:
    """The steps with their arrows, and the ids of those that the arrows lead to from Start."""
    steps = {step_id: Step(step_id) for step_id in teams}
    for link in starts:
        steps[link.target].incoming.append(link)
    for step in steps.values():
        for source in teams[step.id]:
            if (step.id, source) in deferred:
                continue
            for place, arrow in enumerate(workflow.nodes[source].then):
                if arrow.to in steps:
                    link = Link(edge_id(source, "then", place), step.id, source, arrow)
                    step.outgoing.append(link)
                    steps[arrow.to].incoming.append(link)
    first = [link.target for link in starts]
    return steps, reach(first, lambda step_id: [link.target for link in steps[step_id].outgoing])


def _fold(
    workflow: WorkflowSpec, steps: dict[str, Step], order: list[str], cut: frozenset[Link], depth: int
) -> list[Unit]:
    """The units that the steps in `order` form once the arrows in `cut` are set aside."""
    if depth > MAX_LOOP_NESTING:
        raise BadInput(
            f"Loops are nested more than {MAX_LOOP_NESTING} deep. Remove some arrows that lead back."
        )
    units: list[Unit] = []
    for group in _cycles(steps, order, cut):
        members = frozenset(group)
        links = [link for step_id in group for link in steps[step_id].outgoing]
        inside = [link for link in links if link.target in members and link not in cut]
        if not inside:
            units.append(steps[group[0]])
            continue
        incoming = [link for step_id in group for link in steps[step_id].incoming if link.step not in members]
        head = _head(group, incoming, inside)
        back = [link for link in inside if link.target == head]
        outgoing = [link for link in links if link.target not in members]
        body_order = [head, *(step_id for step_id in group if step_id != head)]
        body = _fold(workflow, steps, body_order, cut | frozenset(back), depth + 1)
        person = head if workflow.nodes[head].kind == "person" else None
        first_versions = [
            link
            for link in incoming
            if link.step != START and (link.source in members or link.target == person)
        ]
        units.append(Loop(head, members, body, back, incoming, outgoing, first_versions))
    return units


def _head(group: list[str], incoming: Collection[Link], inside: Collection[Link]) -> str:
    """Where a loop starts: the first step that is entered from outside, preferring a marked arrow's."""
    entered = {link.target for link in incoming}
    marked = {link.target for link in inside if link.arrow.loop is not None}
    return min(group, key=lambda step_id: (step_id not in entered, step_id not in marked))


def _cycles(steps: dict[str, Step], order: list[str], cut: frozenset[Link]) -> list[list[str]]:
    """Strongly connected components, upstream ones first (Kosaraju's method)."""
    place = {step_id: index for index, step_id in enumerate(order)}
    finished: list[str] = []
    seen: set[str] = set()
    for root in order:
        pending = [(root, False)]
        while pending:
            step_id, leaving = pending.pop()
            if leaving:
                finished.append(step_id)
            elif step_id not in seen:
                seen.add(step_id)
                pending.append((step_id, True))
                pending += [
                    (link.target, False)
                    for link in steps[step_id].outgoing
                    if link.target in place and link not in cut
                ]

    free = set(order)

    def free_sources(step_id: str) -> list[str]:
        return [link.step for link in steps[step_id].incoming if link.step in free and link not in cut]

    groups = []
    for root in reversed(finished):
        if root in free:
            group = reach([root], free_sources)
            free.difference_update(group)
            groups.append(sorted(group, key=place.__getitem__))
    return groups
