"""An agent's texts, gathered as the engine gathers them, with their templates not yet filled in."""

from orchestration.engine import prompts
from orchestration.engine.scope import Scope
from orchestration.spec import Agent


def instructions(scope: Scope, agent: Agent) -> list[str]:
    """Templates that are filled in one by one. The guardrails, which are plain text, follow them."""
    workflow = scope.workflow
    owner = workflow if workflow.preamble or workflow.preamble_file else scope.lineage[-1]
    texts = [
        scope.files.get(owner.preamble_file, ""),
        owner.preamble,
        "\n".join(f"{label}: {text}" for label, text in prompts.persona_facts(agent).items()),
        agent.instructions,
        scope.files.get(agent.instructions_file, ""),
    ]
    return [text for text in texts if text.strip()]


def own_part(scope: Scope, agent: Agent) -> dict[str, str]:
    """The sections of its first message that are its own, by heading."""
    sections = {
        "Context": agent.context or "",
        "Your task": prompts.paragraphs(scope.files.get(agent.task_file, ""), agent.task),
        "Expected output": agent.expected_output,
    }
    return {heading: text for heading, text in sections.items() if text.strip()}
