"""Decides which of a finished step's `then` arrows fire."""

from collections.abc import Collection, Sequence
from typing import Any

from orchestration.errors import Failure
from orchestration.spec import Then, WorkflowSpec
from orchestration.spec.language import expression_names
from orchestration.spec.plan import Link

from .context import Context, Outcome
from .values import shorten


def label_of(arrow: Then, workflow: WorkflowSpec) -> str:
    """What a person or a model picks to take this arrow."""
    return arrow.when or workflow.name_of(arrow.to)


async def route(
    context: Context, links: Sequence[Link], outcome: Outcome, spent: Collection[Link]
) -> set[Link]:
    """The step's own arrows are weighed, and so are those of the agent who answered for it."""
    fired: set[Link] = set()
    for source in dict.fromkeys((context.node_id, outcome.answered_by or context.node_id)):
        if own := [link for link in links if link.source == source]:
            fired |= await _route_from(context.having(outcome.state), source, own, outcome, spent)
    return fired


async def _route_from(
    context: Context, source: str, links: list[Link], outcome: Outcome, spent: Collection[Link]
) -> set[Link]:
    workflow = context.scope.workflow
    results = context.state.gates.get(source)
    facts = {
        "output": outcome.output,
        "answered_by": outcome.answered_by,
        "score": results[-1]["score"] if results else None,
    }
    only_first = workflow.nodes[source].route == "first"
    told: dict[Link, dict[str, Any]] = {link: {"edge": link.id, "to": link.target} for link in links}
    fired: set[Link] = set()
    matched = False
    for link in sorted(links, key=lambda link: link.arrow.otherwise):
        arrow = link.arrow
        is_choice = label_of(arrow, workflow) in outcome.choices and not arrow.otherwise
        if (
            arrow.rejected != outcome.rejected
            or (only_first and fired)
            or (arrow.otherwise and matched)
            or (is_choice and label_of(arrow, workflow) != outcome.chosen)
            or (arrow.if_ and not await _holds(context, arrow.if_, facts, told[link]))
        ):
            continue
        if link in spent:
            told[link]["spent"] = True
            if arrow.carry_on or context.run.rehearsal:
                continue
        fired.add(link)
        matched = matched or (not arrow.otherwise and bool(arrow.if_ or is_choice or arrow.rejected))
    context.note("routed", node=source, arrows=[{**told[link], "fired": link in fired} for link in links])
    return fired


async def _holds(context: Context, condition: str, facts: dict[str, Any], told: dict[str, Any]) -> bool:
    names = sorted(expression_names(condition))
    seen = context.values(names) | {
        name: facts[name] for name in names if name in facts and (name != "score" or facts[name] is not None)
    }
    told["condition"] = condition
    told["values"] = {
        name: value if isinstance(value, int | float | None) else shorten(value)
        for name, value in seen.items()
    }
    try:
        return bool(await context.evaluate(condition, **seen))
    except Failure as failure:
        if not context.run.rehearsal:
            raise
        context.notice(f"With placeholder text the condition counts as false. {failure}")
        return False
