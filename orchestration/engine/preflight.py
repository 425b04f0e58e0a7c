"""Finds, before anything is paid for, whatever would stop a run."""

from collections.abc import Iterator

from orchestration.errors import BadInput, Failure
from orchestration.llm.client import Models
from orchestration.spec import Agent, BaseNode, Decision, SubWorkflow
from orchestration.spec.checks import reachable, require_runnable
from orchestration.tools.host import Host

from .job import Job
from .scope import Scope
from .values import require_storable

MAX_INPUT_CHARACTERS = 2_000_000


def preflight(job: Job, models: Models, host: Host) -> None:
    workflow = job.workflow
    if len(job.input) > MAX_INPUT_CHARACTERS:
        raise BadInput(
            f"The request has {len(job.input):,} characters. The most is {MAX_INPUT_CHARACTERS:,}."
        )
    if job.agent and job.agent not in workflow.nodes:
        raise BadInput(f"There is no agent called “{job.agent}”.")
    require_storable(job.event_fields)
    require_runnable(workflow)
    workflow.starting_values(job.variables, strict=not job.messages)
    for scope, node_id in _nodes_in_use(Scope(workflow), set(), job.agent):
        for name in [] if job.rehearsal else presets_used_by(scope.workflow.nodes[node_id]):
            if problem := next(filter(None, map(models.problem, scope.presets_for(name))), None):
                raise BadInput(f"{scope.workflow.name_of(node_id)}: {problem}")
    if not job.rehearsal and (problems := host.problems(workflow)):
        raise BadInput(problems[0])


def presets_used_by(node: BaseNode) -> list[str]:
    """The names of the presets that a node calls. An empty name is the default."""
    names = []
    if isinstance(node, Agent) and not node.coding_agent and not (node.for_each and node.for_each.worker):
        names.append(node.model)
    if isinstance(node, Decision) and node.choose:
        names.append(node.model)
    if node.gate and (node.gate.judge or node.gate.judge_file):
        names.append(node.gate.model)
    return names


def _nodes_in_use(scope: Scope, seen: set[int], also: str | None = None) -> Iterator[tuple[Scope, str]]:
    seen.add(id(scope.workflow))
    for node_id in reachable(scope.workflow, [*scope.workflow.starts, *([also] if also else [])]):
        yield scope, node_id
        node = scope.workflow.nodes[node_id]
        if not isinstance(node, SubWorkflow):
            continue
        try:
            inner = scope.inner(node)
            if id(inner.workflow) not in seen:
                require_runnable(inner.workflow, outer=scope.lineage, given=node.inputs)
                yield from _nodes_in_use(inner, seen)
        except (Failure, BadInput) as error:
            raise BadInput(f"{scope.workflow.name_of(node_id)}: {error}") from None
