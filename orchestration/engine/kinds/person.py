"""A person approves, chooses or answers."""

from orchestration.engine.context import Context, Outcome, Produced
from orchestration.engine.routing import label_of
from orchestration.engine.values import as_text
from orchestration.errors import Failure
from orchestration.spec import Person

from . import Offer

PARAMETERS = {
    "type": "object",
    "properties": {
        "input": {"type": "string", "description": "Your question, with all that they need to know."}
    },
    "required": ["input"],
}


async def offer(context: Context, node: Person) -> list[Offer]:
    return [offer_of(node)]


def offer_of(node: Person) -> Offer:
    return Offer(PARAMETERS, node.ask if "{" not in node.ask else "")


async def perform(context: Context, node: Person) -> Outcome:
    is_called = context.arguments is not None
    wants = node.wants or ("choice" if node.choices else "text" if is_called else "approval")
    subject = (
        context.arguments["input"]
        if context.arguments
        else context.local.get("item", context.previous_output())
    )
    subject = context.render(node.show) if node.show else subject
    question = context.render(node.ask)
    if wants == "approval":
        return await _approval(context, node, question or "Approve this?", subject)
    if wants == "text":
        answer = await context.ask("text", question or "What is your answer?", as_text(subject))
        return Outcome(answer["text"], context.state)
    choices = [context.render(choice) for choice in node.choices]
    choices = choices or [
        label_of(arrow, context.scope.workflow) for arrow in node.then if not arrow.otherwise
    ]
    chosen = (await context.ask("choice", question or "Which one?", as_text(subject), choices))["text"]
    if chosen not in choices:
        raise Failure(f"“{chosen}” is not one of the choices: {', '.join(choices)}.")
    passes_on = [*context.previous, Produced(context.node_id, chosen)]
    return Outcome(chosen, context.state, chosen=chosen, choices=choices, passes_on=passes_on)


async def _approval(context: Context, node: Person, question: str, subject: object) -> Outcome:
    shown = as_text(subject)
    has_way_on = (
        context.arguments is not None or "item" in context.local or any(arrow.rejected for arrow in node.then)
    )
    # A rejection that stopped the run is asked again each time that a person resumes it.
    for number in range(1, context.allowance("#rejected", 1) + 1):
        answer = await (context.at(f"#ask{number}") if number > 1 else context).ask(
            "approval", question, shown
        )
        if answer["approved"]:
            is_edited = answer["text"].split() not in ([], shown.split())
            output = answer["text"] if is_edited else subject
            output = f"Approved: {as_text(output)}" if context.arguments else output
            return Outcome(output, context.state, edited=is_edited)
    verdict = f"Rejected. {answer['text']}".strip()
    if not has_way_on:
        raise context.reached("#rejected", verdict, stops=True)
    return Outcome(
        verdict,
        context.state,
        rejected=True,
        passes_on=[*context.previous, Produced(context.node_id, verdict)],
    )
