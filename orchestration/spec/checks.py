"""What is wrong with a workflow, in plain words. Errors stop a run; warnings do not."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from orchestration.errors import BadInput
from orchestration.wording import suggestion

from .arrows import ArrowKind
from .base import START
from .flow_checks import check_flow
from .nodes import Agent, Decision, Fixed
from .plan import reach
from .problems import Problem, error, warning
from .settings_checks import check_settings, check_shared_settings
from .simulation_checks import check_simulation
from .workflow import SubWorkflow, WorkflowSpec, edge_id

__all__ = ["Problem", "check", "check_with_included", "reachable", "refusal", "require_runnable"]

VERBS = {"calls": "calls", "handoffs": "hands off to", "then": "leads to"}


def check(
    workflow: WorkflowSpec, *, outer: Sequence[WorkflowSpec] = (), given: Collection[str] = ()
) -> list[Problem]:
    """Errors first. `outer` holds the workflows that this runs inside, and `given` their values for it."""
    if not workflow.nodes:
        return [error("incomplete", "There is nothing to run yet. Add an agent.")]
    in_use = set(reachable(workflow, workflow.starts))
    problems = [
        *_check_arrows(workflow),
        *check_flow(workflow, in_use),
        *check_shared_settings(workflow, outer),
        *check_simulation(workflow),
    ]
    problems += check_settings(workflow, outer, given)
    # A node that no run reaches can be left unfinished, though an arrow to nobody is always a mistake.
    problems = [
        problem
        if problem.node is None or problem.node in in_use or problem.code == "unknown_node"
        else replace(problem, severity="warning")
        for problem in problems
    ]
    return sorted(problems, key=lambda problem: problem.severity != "error")


def require_runnable(
    workflow: WorkflowSpec, *, outer: Sequence[WorkflowSpec] = (), given: Collection[str] = ()
) -> None:
    errors = [problem for problem in check(workflow, outer=outer, given=given) if problem.severity == "error"]
    if errors:
        more = f" (And {len(errors) - 1} more to mend.)" if len(errors) > 1 else ""
        raise BadInput(errors[0].sentence(workflow) + more)


def check_with_included(workflow: WorkflowSpec) -> list[tuple[str, str]]:
    """The severity and sentence of every problem, those of the workflows that it runs included."""
    found: list[tuple[str, str]] = []
    seen: set[int] = set()
    pending: list[tuple[list[WorkflowSpec], Collection[str], str]] = [([workflow], (), "")]
    while pending:
        (current, *outer), given, lead = pending.pop(0)
        if id(current) in seen:
            continue
        seen.add(id(current))
        found += [
            (problem.severity, lead + problem.sentence(current))
            for problem in check(current, outer=outer, given=given)
        ]
        for node_id, node in current.nodes.items():
            if isinstance(node, SubWorkflow) and (inner := node.find_among([current, *outer])):
                pending.append(([inner, current, *outer], node.inputs, f"{lead}{current.name_of(node_id)}: "))
    return found


def reachable(workflow: WorkflowSpec, starts: Iterable[str]) -> list[str]:
    def following(node_id: str) -> list[str]:
        node = workflow.nodes[node_id]
        if node.for_each and node.for_each.worker and not getattr(node, "calls", ()):
            return list(workflow.nodes)
        return [arrow.to for _, arrow in node.arrows() if arrow.to in workflow.nodes]

    return reach((node_id for node_id in starts if node_id in workflow.nodes), following)


def refusal(workflow: WorkflowSpec, source: str, kind: ArrowKind, target: str) -> str | None:
    """Why this arrow may not be added to the drawing, if it may not."""
    if source == START:
        return None if kind == "then" else "Start only leads to the first steps."
    if target == START:
        return "Nothing can lead back to Start. Draw the arrow to the first step instead."
    if problem := _wrong_ends(workflow, source, kind, target):
        return problem
    if kind == "then" and source in workflow.participants:
        return f"{workflow.name_of(source)} is a participant, whose turn ends with its move."
    arrows = getattr(workflow.nodes[source], kind)
    if any(arrow.to == target and not (kind == "then" and (arrow.if_ or arrow.rejected)) for arrow in arrows):
        return f"{workflow.name_of(source)} already {VERBS[kind]} {workflow.name_of(target)}."
    return None


def _wrong_ends(workflow: WorkflowSpec, source: str, kind: ArrowKind, target: str) -> str | None:
    sender, receiver, name = workflow.nodes[source], workflow.nodes[target], workflow.name_of
    if isinstance(receiver, Fixed):
        return f"{name(target)} is a fixed move, which only Start can lead to."
    if kind == "then":
        return None
    if not isinstance(sender, Agent) or sender.coding_agent:
        return f"Only an agent with a model can call or hand off, and {name(source)} is not one. Use “then”."
    if source == target:
        return f"{name(source)} cannot call or hand off to itself."
    if kind == "handoffs" and not isinstance(receiver, Agent):
        return f"Only an agent can take over, and {name(target)} is not one. Use “calls” or “then”."
    if isinstance(receiver, Decision):
        return f"{name(target)} is a decision, which does no work to call for. Use “then”."
    return None


def _check_arrows(workflow: WorkflowSpec) -> Iterator[Problem]:
    for place, start in enumerate(workflow.starts):
        if start not in workflow.nodes:
            message = f"The run starts at “{start}”, which does not exist.{suggestion(start, workflow.nodes)}"
            yield error(
                "unknown_node", message, field="start", edge=edge_id(START, "start", place), name=start
            )
    drawn = set()
    for edge in workflow.edges():
        source, kind, _, arrow = edge
        if arrow.to not in workflow.nodes:
            remedy = suggestion(arrow.to, workflow.nodes) or " Add it, or remove the arrow."
            yield error(
                "unknown_node",
                f"It {VERBS[kind]} “{arrow.to}”, which does not exist.{remedy}",
                source,
                kind,
                edge.id,
                arrow.to,
            )
        elif problem := _wrong_ends(workflow, source, kind, arrow.to):
            yield error("wrong_arrow", problem, source, kind, edge.id)
        elif kind != "then" and (source, kind, arrow.to) in drawn:
            yield warning(
                "repeated_arrow",
                f"It {VERBS[kind]} {workflow.name_of(arrow.to)} twice.",
                source,
                kind,
                edge.id,
            )
        drawn.add((source, kind, arrow.to))
