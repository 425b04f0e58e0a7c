"""A decision does no work: it joins and routes, and passes its input through."""

from orchestration.engine import prompts
from orchestration.engine.context import Context, Outcome
from orchestration.engine.model import ask_for_fields
from orchestration.engine.routing import label_of
from orchestration.engine.values import as_text
from orchestration.llm.types import Request
from orchestration.spec import Decision

from . import Offer

NONE_OF_THESE = "none of these"


async def offer(context: Context, node: Decision) -> list[Offer]:
    return []


async def perform(context: Context, node: Decision) -> Outcome:
    passed_through = context.local["item"] if "item" in context.local else context.previous_output()
    if not node.choose:
        return Outcome(passed_through, context.state, passes_on=context.previous)
    choices = list(
        dict.fromkeys(label_of(arrow, context.scope.workflow) for arrow in node.then if not arrow.otherwise)
    )
    offered = choices + [NONE_OF_THESE] * any(arrow.otherwise for arrow in node.then)
    schema = {
        "type": "object",
        "properties": {"reason": {"type": "string"}, "choice": {"type": "string", "enum": offered}},
        "required": ["choice"],
        "additionalProperties": False,
    }
    listed = prompts.section("Choices", "\n".join(f"- {choice}" for choice in offered))
    material = prompts.paragraphs(
        prompts.section("The request", context.input),
        prompts.section("The work so far", as_text(passed_through) if context.previous else ""),
    )
    messages = [
        {
            "role": "system",
            "content": prompts.paragraphs(prompts.DECIDE, context.render(node.choose), listed),
        },
        {"role": "user", "content": material or "Choose."},
    ]
    request = Request(messages, schema=schema, speaker=context.name, purpose="decision")
    picked = await ask_for_fields(context, node.model, request, "The model")
    context.notice(f"The model chose “{picked['choice']}”. {picked.get('reason', '')}".strip())
    return Outcome(
        passed_through, context.state, chosen=picked["choice"], choices=choices, passes_on=context.previous
    )
