"""Python that runs in the sandbox."""

from collections.abc import Mapping
from typing import Any

from orchestration.engine.context import Context, Outcome
from orchestration.engine.values import changes, plain
from orchestration.errors import Failure
from orchestration.spec import Python
from orchestration.spec.signatures import VARIABLES, read_main
from orchestration.tools import sandbox

from . import Offer


async def offer(context: Context, node: Python) -> list[Offer]:
    signature = read_main(node.code)
    return [Offer(signature.tool_schema(), signature.description)]


async def perform(context: Context, node: Python) -> Outcome:
    try:
        returned = await run_main(context, node.code, _fill(context, node.code))
    except Failure as failure:
        if not context.run.rehearsal:
            raise
        context.notice(
            f"With placeholder text the script failed, so the rehearsal went on without it. {failure}"
        )
        return Outcome(f"(Rehearsal: {context.name} would answer here.)", context.state)
    state = context.state.with_variables(returned["variables"], writer=context.name, path=context.path)
    return Outcome(returned["value"], state)


async def run_main(context: Context, code: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What main(...) returned, as `value`, and the `variables` that it changed."""

    async def work() -> dict[str, Any]:
        timeout = context.scope.workflow.nodes[context.node_id].timeout
        returned = await sandbox.run_main(code, dict(arguments), seconds=timeout)
        changed = changes(arguments.get(VARIABLES, {}), returned.variables or {})
        return {"value": plain(returned.value), "variables": changed}

    outcome: dict[str, Any] = await context.effect(
        "python", {"code": code, "arguments": arguments}, work, harmless=True
    )
    return outcome


def values_for(context: Context, code: str) -> dict[str, Any]:
    """Fills main's parameters by name. One that has a default keeps it where there is no value."""
    parameters = read_main(code).parameters
    values = context.values(parameter.name for parameter in parameters) | {VARIABLES: context.state.values()}
    return {
        parameter.name: values.get(parameter.name)
        for parameter in parameters
        if parameter.required or values.get(parameter.name) is not None
    }


def _fill(context: Context, code: str) -> dict[str, Any]:
    if context.arguments is None:
        return values_for(context, code)
    takes_variables = any(parameter.name == VARIABLES for parameter in read_main(code).parameters)
    return {**context.arguments, **({VARIABLES: context.state.values()} if takes_variables else {})}
