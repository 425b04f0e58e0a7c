"""What happens around the work of every kind of node: its events, approval, gate and timeout."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypeVar

from orchestration.errors import BadInput, Failure, Halt
from orchestration.spec import BaseNode, Gate, Person
from orchestration.wording import counted

from .context import Context, Outcome
from .kinds import kind_of
from .scoring import feedback_for, score
from .values import as_text, read_json

T = TypeVar("T")
Attempt = Callable[[Context], Awaitable[Outcome]]


async def run_node(
    context: Context,
    via: Literal["step", "call", "item"],
    *,
    forgiven: bool = False,
    work: Attempt | None = None,
    **told: Any,
) -> Outcome:
    """`forgiven` says that the run goes on if this fails, so a Resume need not try it again."""
    node = context.scope.workflow.nodes[context.node_id]
    context.note("node_started", via=via, **told)
    try:
        if via == "call" and node.needs_approval:
            context = await _approved(context, told["input"])
        outcome = replacement_for(context) or await (work or perform)(context)
    except Failure as failure:
        blame(failure, context, handled=forgiven and not failure.fatal)
        raise
    if not outcome.answered_by:
        outcome = replace(outcome, answered_by=context.node_id)
    context.note("node_finished", output=outcome.output, answered_by=outcome.answered_by)
    return outcome if via == "item" else with_answer_saved(context, outcome, as_step=via == "step")


async def perform(context: Context) -> Outcome:
    node = context.scope.workflow.nodes[context.node_id]
    kind = kind_of(node)
    return await checked(context, node, lambda attempt: kind.perform(attempt, node))


def blame(failure: Failure, context: Context, *, handled: bool = False) -> None:
    """Records that a node failed. The innermost one puts its name before the message."""
    marks = {"handled": True} if handled else {"stopped": True} if isinstance(failure, Halt) else {}
    context.note("node_failed", error=str(failure), **marks)
    if failure.node is None:
        failure.node = context.node_id
        failure.args = (f"{context.name}: {failure}",)


def with_answer_saved(context: Context, outcome: Outcome, *, as_step: bool = True) -> Outcome:
    state = outcome.state.with_output(context.node_id, outcome.output) if as_step else outcome.state
    if not outcome.rejected and (variable := context.scope.workflow.nodes[context.node_id].save_as):
        state = state.with_variables(
            {variable: outcome.output}, writer=context.name, path=f"{context.path}/#save"
        )
    return replace(outcome, state=state)


def replacement_for(context: Context) -> Outcome | None:
    """The answer that a person put in place of this node's, for a rerun."""
    if context.path not in context.run.replacements:
        return None
    output = context.run.replacements[context.path]
    node = context.scope.workflow.nodes[context.node_id]
    if isinstance(output, str) and (node.for_each or node.kind == "python" or getattr(node, "output", None)):
        with suppress(ValueError):
            output = read_json(output)
    context.notice("This answer was changed by hand.")
    return Outcome(output, context.state)


async def _approved(context: Context, given: Any) -> Context:
    question = f"Allow this call to {context.name}{f' ({context.tool})' if context.tool else ''}?"
    shown = as_text(given)
    answer = await context.at("#approval").ask("approval", question, shown)
    if not answer["approved"]:
        raise Failure(f"A person did not allow this call. {answer['text']}".strip())
    if answer["text"].strip() in ("", shown.strip()):
        return context
    if isinstance(given, str):
        return replace(context, arguments={**(context.arguments or {}), "input": answer["text"]})
    with suppress(ValueError):
        if isinstance(edited := read_json(answer["text"]), dict):
            return replace(context, arguments=edited)
    raise Failure(f"A person did not allow this call as it was, and wrote: {answer['text']}")


async def checked(context: Context, node: BaseNode, attempt: Attempt) -> Outcome:
    """Makes attempts until one passes the node's gate."""
    gate = node.gate
    if not gate:
        return await _complete(context, node, attempt)
    attempts = context.allowance("#gate", gate.retries + 1)
    trying, number = replace(context, unchecked=True), 1
    while True:
        here = replace(trying, local={**trying.local, "attempt": number}).at(f"#try{number}")
        outcome = await _complete(here, node, attempt)
        if outcome.handoff or outcome.rejected:
            return outcome
        result = await _score_in_time(here.having(outcome.state), node, gate, outcome.output)
        retrying = not result["passed"] and number < attempts
        is_news = here.note("gate", attempt=number, retrying=retrying, blocking=gate.blocking, **result)
        state = outcome.state.with_gate_results(context.node_id, result)
        if not retrying:
            break
        if is_news and gate.backoff:
            with context.run.working():
                await asyncio.sleep(gate.backoff[min(number, len(gate.backoff)) - 1])
        trying = replace(
            trying, state=state, retry_of=outcome, local={**context.local, "feedback": feedback_for(result)}
        )
        number += 1
    if not result["passed"]:
        verdict = f"It did not pass its quality check in {counted(number, 'attempt')}. {feedback_for(result)}"
        if gate.blocking:
            raise context.reached("#gate", verdict)
        context.notice(f"{verdict} The run carried on with it.")
    return replace(outcome, state=state)


async def _complete(context: Context, node: BaseNode, attempt: Attempt) -> Outcome:
    outcome = await _in_time(context, node, attempt)
    if node.required_files and not outcome.handoff and not context.run.rehearsal:
        from .kinds.files import require_files

        await require_files(context.at("#files").having(outcome.state), node)
    return outcome


async def _score_in_time(context: Context, node: BaseNode, gate: Gate, output: Any) -> dict[str, Any]:
    return await _in_time(context.at("#gate"), node, lambda scoring: score(scoring, gate, output))


async def _in_time(context: Context, node: BaseNode, work: Callable[[Context], Awaitable[T]]) -> T:
    try:
        if not node.timeout or isinstance(node, Person):
            return await work(context)
        too_slow = f"It took longer than its timeout of {node.timeout:g} seconds."
        try:
            async with asyncio.timeout(node.timeout):
                return await work(replace(context, cut_off=too_slow))
        except TimeoutError:
            raise Failure(too_slow) from None
    except BadInput as error:
        # A mistake in a node's own settings that only shows now fails that node, like any other fault.
        raise Failure(str(error)) from None
