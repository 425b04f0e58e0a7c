"""Settles who does an imported task that named no agent."""

from orchestration.errors import BadInput
from orchestration.spec import Agent, WorkflowSpec

WHO_IT_IS = ("description", "persona", "instructions", "model", "max_turns", "timeout", "retries")


def cast(workflow: WorkflowSpec, node_id: str, agent_id: str) -> WorkflowSpec:
    """Gives the step the chosen agent's persona. Candidates that nothing else needs are removed."""
    step, agent = workflow.nodes.get(node_id), workflow.nodes.get(agent_id)
    if not (isinstance(step, Agent) and isinstance(agent, Agent) and agent_id in step.candidates):
        raise BadInput("That agent is not among the choices for this task.")
    settled = step.model_copy(update={name: getattr(agent, name) for name in WHO_IT_IS} | {"candidates": []})
    nodes = workflow.nodes | {node_id: settled}
    needed = {*workflow.starts, *(end for edge in workflow.edges() for end in (edge.source, edge.arrow.to))}
    needed |= {name for node in nodes.values() if isinstance(node, Agent) for name in node.candidates}
    spare = set(step.candidates) - needed
    return workflow.model_copy(
        update={"nodes": {key: node for key, node in nodes.items() if key not in spare}}
    )
