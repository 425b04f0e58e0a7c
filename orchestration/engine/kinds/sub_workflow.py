"""Runs another workflow, which starts with fresh state and sees only what it is given."""

from dataclasses import replace
from typing import Any

from orchestration.engine import paths, prompts
from orchestration.engine.context import Context, Outcome
from orchestration.engine.scheduler import Scheduler
from orchestration.engine.state import State
from orchestration.engine.values import as_text
from orchestration.errors import Failure
from orchestration.spec import OutputField, SubWorkflow, WorkflowSpec, object_schema

from . import Offer


async def offer(context: Context, node: SubWorkflow) -> list[Offer]:
    return [offer_of(node, context.scope.inner(node).workflow)]


def offer_of(node: SubWorkflow, inner: WorkflowSpec) -> Offer:
    fields = [OutputField(name="input", description="The request for it to work on.")]
    fields += [field.for_a_model(name) for name, field in inner.inputs.items() if name not in node.inputs]
    return Offer(object_schema(fields), inner.description)


async def perform(context: Context, node: SubWorkflow) -> Outcome:
    scope = context.scope.inner(node)
    if scope.depth > (deepest := context.run.limits.nesting):
        raise Failure(
            f"Workflows are running inside one another more than {deepest} deep. "
            "Does one run itself with no way out?"
        )
    given = {name: value for name, value in (context.arguments or {}).items() if name != "input"}
    given |= {name: context.fill(template) for name, template in node.inputs.items()}
    inner = Context(
        context.run,
        scope,
        prompts.paragraphs(_request(context, node), context.local.get("feedback", "")),
        replace(
            State.starting_with(scope.workflow.starting_values(given, strict=False)),
            worktrees=context.state.worktrees,
        ),
        paths.join(context.path, paths.INSIDE),
        call_depth=context.call_depth,
        unchecked=context.unchecked,
        cut_off=context.cut_off,
    )
    outcome = await Scheduler(inner, scope.plan).run()
    done = inner.having(outcome.state)
    output: Any = {name: done.fill(template) for name, template in node.outputs.items()} or outcome.output
    state = context.state
    for inner_id, folder in outcome.state.worktrees.items():
        if context.state.worktrees.get(inner_id) != folder:
            state = state.with_worktree(f"{context.node_id}/{inner_id}", folder)
    return Outcome(output, state)


def _request(context: Context, node: SubWorkflow) -> str:
    if node.input:
        return context.render(node.input)
    if context.arguments is not None:
        return as_text(context.arguments.get("input"))
    return as_text(context.local["item"] if "item" in context.local else context.previous_output())
