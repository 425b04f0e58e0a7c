"""Programs on this computer: as steps, as tools, and as the scorers of gates."""

import asyncio
import json
from collections.abc import Iterable, Sequence
from typing import Any

from orchestration.engine.context import Context, Outcome
from orchestration.spec import Gate, OutputField, Program
from orchestration.spec.fields import object_schema
from orchestration.spec.language import as_text, template_names
from orchestration.tools import processes, programs
from orchestration.tools.commands import Command, gate_command, program_command
from orchestration.tools.programs import Invocation

from . import Offer
from .folders import Place, earlier_worktrees, own_folder

# Operating systems refuse an environment value that is much longer.
MAX_SCORER_VALUE = 100_000


def parameters_of(declared: Sequence[OutputField], templates: Iterable[str]) -> dict[str, Any]:
    """What a caller fills in: the declared values, or else the text that {{ input }} stands for."""
    if not declared and any("input" in template_names(template) for template in templates):
        declared = [OutputField(name="input", description="What to give it.")]
    return object_schema(declared)


def rehearsed(context: Context, doing: str) -> Outcome:
    return Outcome(f"(Rehearsal: {context.name} would {doing} here.)", context.state)


async def offer(context: Context, node: Program) -> list[Offer]:
    return [offer_of(node, program_command(context.scope, context.node_id, node))]


def offer_of(node: Program, command: Command) -> Offer:
    return Offer(parameters_of(node.parameters, [*command.words, *command.env.values(), command.stdin]))


async def perform(context: Context, node: Program) -> Outcome:
    if context.run.rehearsal:
        return rehearsed(context, "run")
    invocation = Invocation.of(program_command(context.scope, context.node_id, node), context.render)
    place = await Place.of(context, node)

    async def work() -> dict[str, str]:
        await wait_for_memory(context)
        return {
            "output": await programs.run(invocation, context.run.host, await place.open()),
            **place.recorded(),
        }

    outcome = await context.effect("program", await request_for(context, invocation), work, harmless=False)
    return Outcome(outcome["output"], place.state_after(outcome.get("worktree")))


async def run_scorer(context: Context, gate: Gate, output: str) -> str:
    """What a gate's script prints. It runs where the step worked, and reads the answer as its input."""
    command = gate_command(context.scope, context.node_id, gate)
    invocation = Invocation.of(
        command, lambda template: context.render(template, output=output), stdin=output
    )

    async def work() -> str:
        await wait_for_memory(context)
        return await programs.run(
            invocation, context.run.host, own_folder(context), _scorer_environment(context)
        )

    return str(await context.effect("program", await request_for(context, invocation), work, harmless=True))


def _scorer_environment(context: Context) -> dict[str, str]:
    before = dict(context.previous)
    env = {
        "NODE_ID": context.node_id,
        "WORKFLOW_NAME": context.scope.workflow.name,
        "ATTEMPT_NUMBER": str(context.local.get("attempt", 1)),
        "WORKDIR": str(context.run.host.workdir or own_folder(context)),
        "DEPS_JSON": json.dumps({node: as_text(output) for node, output in before.items()}),
        "DEPS_STRUCTURED_JSON": json.dumps(
            {node: output for node, output in before.items() if isinstance(output, dict | list)}
        ),
        "DEPS_WORKTREES_JSON": json.dumps(
            {node: folder for node, folder in context.state.worktrees.items() if node in before}
        ),
    }
    return {name: value for name, value in env.items() if len(value) <= MAX_SCORER_VALUE}


async def request_for(context: Context, invocation: Invocation) -> dict[str, Any]:
    """With the fingerprint in it, a rerun does not reuse what an older script printed."""
    command, run = invocation.command, context.run
    key = (context.scope, command.node, command.label)
    if key not in run.cache:
        with run.working():
            run.cache[key] = (await asyncio.to_thread(command.identify, run.host.workdir)).fingerprint
    return {**invocation.to_data(), "fingerprint": run.cache[key], "after": earlier_worktrees(context)}


async def wait_for_memory(context: Context) -> None:
    if shortage := processes.memory_shortage(context.run.limits):
        context.notice(f"It is waiting to start, because {shortage}.")
        await processes.wait_for_memory(context.run.limits)
