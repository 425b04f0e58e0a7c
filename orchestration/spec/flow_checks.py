"""What is wrong with the way that work moves: steps never reached, loops, and teams that cannot finish."""

from collections.abc import Iterator
from functools import cache

from orchestration.errors import BadInput
from orchestration.wording import suggestion

from .nodes import Agent, Decision
from .plan import Link, Plan, handoff_targets, plan, reach, team_of
from .problems import Problem, error, warning
from .workflow import WorkflowSpec, edge_id


def check_flow(workflow: WorkflowSpec, in_use: set[str]) -> Iterator[Problem]:
    candidates = {name for node in workflow.nodes.values() for name in getattr(node, "candidates", ())}
    for node_id in workflow.nodes:
        if node_id not in in_use and node_id not in candidates:
            yield warning("unreachable", "No arrow leads here from Start, so it never runs.", node_id)
    try:
        steps = plan(workflow)
    except BadInput as too_deep:
        yield error("endless_loop", str(too_deep))
        return
    yield from _check_loops(workflow, steps)
    yield from _check_loop_surprises(workflow, steps)
    yield from _check_teams(workflow, steps)
    yield from _check_deferred_arrows(workflow, steps)
    weighed = {link.source for step in steps.steps.values() for link in step.outgoing}
    for node_id, node in workflow.nodes.items():
        if (
            node_id in in_use
            and node_id not in weighed
            and any(arrow.to in workflow.nodes for arrow in node.then)
        ):
            yield warning(
                "unused_arrow",
                "It is only ever called, so its “then” arrows are never taken.",
                node_id,
                "then",
            )
    if workflow.result and workflow.result not in workflow.nodes:
        yield error(
            "unknown_node",
            f"The result is “{workflow.result}”, which does not "
            f"exist.{suggestion(workflow.result, workflow.nodes)}",
            field="result",
        )


def _check_loops(workflow: WorkflowSpec, steps: Plan) -> Iterator[Problem]:
    for loop in steps.loops():
        certain = {
            member: [
                link.target
                for link in steps.steps[member].outgoing
                if link.target in loop.members and _always_fires(workflow, link)
            ]
            for member in loop.members
        }
        always_run = reach([loop.head], certain.__getitem__)
        for link in loop.back:
            if _always_fires(workflow, link) and link.step in always_run and not link.arrow.carry_on:
                message = (
                    f"The loop back to {workflow.name_of(link.target)} has no way out. "
                    "Give the arrow a condition, or let it carry on when its repeats are used up."
                )
                yield warning("endless_loop", message, link.source, "then", link.id)


def _check_loop_surprises(workflow: WorkflowSpec, steps: Plan) -> Iterator[Problem]:
    """Loops that run, but not as whoever drew them would expect."""
    name = workflow.name_of
    for loop in steps.loops():
        for link in loop.back:
            reviewer, writer = workflow.nodes[link.source], workflow.nodes[link.target]
            is_review = isinstance(reviewer, Agent) and isinstance(writer, Agent) and reviewer is not writer
            is_last = not (workflow.result or loop.outgoing or reviewer.then[1:])
            if is_review and is_last and link.arrow.if_:
                message = f"The run ends here, so the result is this answer and not {name(link.target)}’s."
                yield warning("ends_on_reviewer", message, link.source, name=link.target)
        if any(link.arrow.loop is not None for link in loop.back):
            continue
        for link in (link for unit in loop.body for link in unit.outgoing):
            if link.arrow.loop is not None and link.target in loop.members and link not in loop.back:
                message = (
                    f"This loop starts at {name(loop.head)}, so its repeats are counted on the arrow that "
                    f"leads there from {name(loop.back[0].source)}. Set the limit on that one."
                )
                yield warning("misplaced_limit", message, link.source, "then", link.id)


def _always_fires(workflow: WorkflowSpec, link: Link) -> bool:
    node, arrow = workflow.nodes[link.source], link.arrow
    is_picked = node.kind == "person" or (isinstance(node, Decision) and bool(node.choose))
    is_outranked = node.route == "first" and node.then[0] is not arrow
    return not (
        arrow.if_
        or arrow.otherwise
        or arrow.rejected
        or is_picked
        or is_outranked
        or link.source != link.step
    )


def _check_deferred_arrows(workflow: WorkflowSpec, steps: Plan) -> Iterator[Problem]:
    """Warns where an agent's answer after a handoff misses a step that its arrows lead to."""

    @cache
    def surely_next(step_id: str) -> list[str]:
        own = [link for link in steps.steps[step_id].outgoing if link.source == step_id]
        # A rejection or a repeat only puts off the one way on.
        onward = [link for link in own if not (link.arrow.rejected or link in steps.loop_arrows)]
        is_only_way = len(onward) == 1 and (len(own) > 1 or not onward[0].arrow.if_)
        return [link.target for link in onward if is_only_way or _always_fires(workflow, link)]

    @cache
    def sure_from(step_id: str) -> frozenset[str]:
        return frozenset(reach([step_id], surely_next))

    name, final, warned = workflow.name_of, workflow.teamwork.final_agent, set()
    for step_id, member in steps.deferred:
        agent = workflow.nodes[member]
        if member in warned or not isinstance(agent, Agent) or (agent.must_hand_off and agent.handoffs):
            continue
        sure = sure_from(step_id)
        if member in sure or (final != member and final in team_of(workflow, step_id)):
            continue
        drawn = {arrow.to for arrow in workflow.nodes[step_id].then}
        for place, arrow in enumerate(agent.then):
            if arrow.to in workflow.nodes and arrow.to not in sure and arrow.to not in drawn:
                warned.add(member)
                message = (
                    f"When it takes over from {name(step_id)} and answers, its arrow to {name(arrow.to)} is "
                    "not taken, because it is also a step of its own. If that answer should go there too, "
                    f"draw a “then” arrow from {name(step_id)}, or hand off to a copy of this agent."
                )
                yield warning("untaken_arrow", message, member, "then", edge_id(member, "then", place))
                break


def _check_teams(workflow: WorkflowSpec, steps: Plan) -> Iterator[Problem]:
    agents = {node_id: node for node_id, node in workflow.nodes.items() if isinstance(node, Agent)}
    senders: dict[str, list[str]] = {node_id: [] for node_id in workflow.nodes}
    for node_id in agents:
        for target in handoff_targets(workflow, node_id):
            senders[target].append(node_id)
    answering = [node_id for node_id, agent in agents.items() if not (agent.must_hand_off and agent.handoffs)]
    can_finish = set(reach(answering, senders.__getitem__))
    for node_id, agent in agents.items():
        if agent.must_hand_off and not agent.handoffs:
            yield warning(
                "no_finish",
                "It must hand off, but has nobody to hand off to, so it will answer itself.",
                node_id,
                "must_hand_off",
            )
        elif node_id not in can_finish and all(arrow.to in agents for arrow in agent.handoffs):
            yield warning(
                "no_finish",
                "It must hand off, and so must everyone it can reach, so nobody can answer.",
                node_id,
                "must_hand_off",
            )
    if not (final := workflow.teamwork.final_agent):
        return
    if final not in agents:
        yield error(
            "unknown_node",
            f"The final agent is “{final}”, which is not an agent here.{suggestion(final, agents)}",
            field="teamwork.final_agent",
        )
        return
    leads_to_final = set(reach([final], senders.__getitem__))
    if leads_to_final.isdisjoint(steps.steps):
        yield error(
            "no_finish",
            f"No handoff leads to the final agent, {workflow.name_of(final)}.",
            field="teamwork.final_agent",
        )
    members = reach(leads_to_final & steps.steps.keys(), lambda member: handoff_targets(workflow, member))
    for node_id in sorted(set(members) - leads_to_final):
        yield error(
            "no_finish",
            f"Only {workflow.name_of(final)} may answer, and no handoff leads there from here.",
            node_id,
            "handoffs",
        )
