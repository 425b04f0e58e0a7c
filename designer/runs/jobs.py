"""Turns a stored workflow, and what was chosen for one run, into a job for the engine."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import orjson

from designer.accounts.models import Workspace
from designer.connections.actions import default_preset, model_connections
from designer.workflows.actions import bundled
from designer.workflows.models import Revision
from orchestration.engine import history
from orchestration.engine.events import Event
from orchestration.engine.execution import Job
from orchestration.errors import BadInput
from orchestration.spec import Agent, WorkflowSpec
from orchestration.spec.overrides import with_models

from .models import Run


@dataclass(frozen=True)
class Choices:
    """Another model for this run alone, or one node to try by itself."""

    connection: str = ""
    model: str = ""
    preset: str = ""
    node: str = ""

    def to_data(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


def workflow_for(
    workspace: Workspace, revision: Revision, choices: Choices, pinned: WorkflowSpec | None = None
) -> WorkflowSpec:
    """`pinned` is the revision as it was bundled earlier, with the sub-workflows of that time."""
    workflow = pinned or bundled(revision)
    if choices.node:
        workflow = alone(workflow, choices.node)
    model = choices.model
    if choices.connection:
        connection = model_connections(workspace).filter(name=choices.connection).first()
        if connection is None:
            raise BadInput(f"There is no connection called “{choices.connection}”. Add it under Connections.")
        model = model or connection.default_model
    return with_models(
        workflow,
        model=model or None,
        connection=choices.connection or None,
        preset=choices.preset or None,
        default=None if workflow.models else default_preset(workspace),
    )


def alone(workflow: WorkflowSpec, node_id: str) -> WorkflowSpec:
    """One node with the helpers that it calls. What other steps would have given it is left blank."""
    if node_id not in workflow.nodes:
        raise BadInput(f"“{node_id}” is no longer in this workflow.")
    tried = workflow.nodes[node_id].model_copy(update={"for_each": None})
    if isinstance(tried, Agent):
        tried = tried.model_copy(update={"handoffs": [], "must_hand_off": False})
    nodes, waiting = {}, [(node_id, tried)]
    while waiting:
        key, node = waiting.pop(0)
        if key not in nodes:
            nodes[key] = node.model_copy(update={"then": []})
            targets = [arrow.to for _, arrow in nodes[key].arrows() if arrow.to in workflow.nodes]
            waiting += [(target, workflow.nodes[target]) for target in targets]
    teamwork = workflow.teamwork.model_copy(update={"final_agent": ""})
    rules = workflow.simulation if node_id in workflow.participants else None
    return workflow.model_copy(
        update={
            "simulation": rules and rules.model_copy(update={"max_rounds": 1}),
            "nodes": nodes,
            "start": [node_id],
            "result": "",
            "unknown_names": "blank",
            "teamwork": teamwork,
        }
    )


def job_of(run: Run, events: Sequence[Event]) -> Job:
    return Job.from_events([orjson.loads(run.opening)] if run.opening else events)


def reusable(run: Run) -> list[Event]:
    """The outcomes that a rerun may take from its parent."""
    return history.reusable(run.parent.events(), except_within=run.redone) if run.parent else []
