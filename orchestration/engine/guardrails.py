"""Checks an agent's answer against its guardrails."""

from typing import Any

from orchestration.llm.types import Request
from orchestration.spec import Agent

from . import prompts
from .context import Context
from .model import ask_for_fields
from .values import as_text

ATTEMPTS = 2


async def objection_to(
    context: Context, agent: Agent, answer: Any, *, attempt: int, at: Context
) -> str | None:
    """What to tell the agent if its answer breaks a rule. Raises when it has no attempt left."""
    schema = {
        "type": "object",
        "properties": {
            "broken": {
                "type": "array",
                "items": {"type": "string", "enum": prompts.rule_names(agent.guardrails)},
            },
            "reason": {"type": "string"},
        },
        "required": ["broken", "reason"],
        "additionalProperties": False,
    }
    messages = [
        {"role": "system", "content": prompts.paragraphs(prompts.GUARD, prompts.rules(agent.guardrails))},
        {"role": "user", "content": f"The answer:\n{as_text(answer)}"},
    ]
    request = Request(messages, schema=schema, speaker=context.name, purpose="guardrail")
    verdict = await ask_for_fields(at, agent.model, request, "The guardrail check")
    broken = verdict["broken"]
    retrying = bool(broken) and attempt < context.allowance("#guardrails", ATTEMPTS)
    at.note("guardrail", passed=not broken, broken=broken, reason=verdict["reason"], retrying=retrying)
    if not broken:
        return None
    if not retrying:
        raise context.reached(
            "#guardrails", f"Its answer was blocked, because it kept breaking the guardrail “{broken[0]}”."
        )
    return (
        f"That answer breaks these rules: {', '.join(broken)}. "
        f"{verdict['reason']} Answer again within the rules."
    )
