"""An agent whose back end is a coding agent on this computer. Each attempt is one session in its folder."""

import asyncio
import json
from importlib import import_module
from itertools import count
from typing import Any

from orchestration.engine import guardrails, prompts
from orchestration.engine.context import Context, Outcome
from orchestration.engine.model import problem_with
from orchestration.engine.values import as_text, read_json
from orchestration.spec import Agent, object_schema
from orchestration.tools import programs
from orchestration.tools.commands import server_command
from orchestration.tools.programs import Invocation

from .agent import offer
from .folders import Place
from .program import rehearsed, request_for, wait_for_memory

__all__ = ["offer", "perform"]

MAX_SHOWN = 20_000


async def perform(context: Context, node: Agent) -> Outcome:
    brief = await _brief(context, node)
    if context.run.rehearsal:
        return rehearsed(context, "work on the files")
    place = await Place.of(context, node)
    prompt, turns, slips, checks = brief, 0, 0, 0
    while True:
        turns += 1
        turn = context.at(f"#turn{turns}")
        done = await _session(turn, node, place, prompt)
        output, objection = _read(done["text"], node)
        if objection:
            slips += 1
            if slips >= context.allowance("#unusable", node.retries + 1):
                raise context.reached(
                    "#unusable", f"It gave no usable answer in {slips} attempts: {objection}"
                )
            turn.notice(f"The answer was sent back: {objection}")
        elif node.guardrails:
            checks += 1
            objection = await guardrails.objection_to(
                context, node, output, attempt=checks, at=turn.at("#guard")
            )
        if not objection:
            return Outcome(output, place.state_after(done.get("worktree")))
        prompt = prompts.paragraphs(brief, _again(done["text"], objection))


async def _brief(context: Context, node: Agent) -> str:
    """A session starts empty and has no system prompt, so all that it needs goes into one message."""
    conversation = "\n\n".join(
        f"{message['role']}: {as_text(message.get('content'))}" for message in context.conversation
    )
    fields = json.dumps(object_schema(node.output)) if node.output else ""
    return prompts.paragraphs(
        await prompts.standing_instructions(context, node),
        prompts.section("The conversation so far", conversation),
        await prompts.opening(context, node),
        prompts.section("End your answer with a fenced block of JSON that fits this schema", fields),
        _again(as_text(context.retry_of.output), context.local["feedback"]) if context.retry_of else "",
    )


def _again(answer: str, objection: str) -> str:
    return prompts.paragraphs(
        "You have tried this before, and the files are as you left them.",
        prompts.section("Your answer was", answer),
        prompts.section("What has to change", objection),
    )


def _read(text: str, node: Agent) -> tuple[Any, str | None]:
    """The answer, and what is wrong with its fields."""
    if not node.output:
        return text, None
    # It may have shown code on the way, so the last block is the one that counts.
    for candidate in (text, text[text.rfind("```json") :]):
        try:
            fields = read_json(candidate)
        except ValueError:
            continue
        return fields, problem_with(fields, object_schema(node.output))
    return text, "it does not end with a block of JSON."


def _shortened(detail: str) -> str:
    if len(detail) <= MAX_SHOWN:
        return detail
    return f"{detail[:MAX_SHOWN]}\n[and {len(detail) - MAX_SHOWN:,} more characters]"


async def _session(context: Context, node: Agent, place: Place, prompt: str) -> dict[str, Any]:
    settings, host = node.coding_agent, context.run.host
    assert settings
    command = server_command(context.scope, context.node_id, settings.command, settings.env)
    invocation = Invocation.of(command, context.render)
    questions = count(1)
    # Text that arrives in pieces cannot be checked, or have secrets hidden in it.
    streams = not node.guardrails and not invocation.has_secrets

    async def permit(title: str, detail: str) -> bool:
        asking = context.at(f"#permission{next(questions)}")
        answer = await asking.ask(
            "choice",
            host.scrub(f"May {context.name} do this? {title}"),
            _shortened(host.scrub(detail)),
            ("Allow", "Refuse"),
        )
        return bool(answer["approved"] and answer["text"] == "Allow")

    async def work() -> dict[str, Any]:
        # Importing the SDK takes long enough to stall other runs.
        await asyncio.to_thread(import_module, "orchestration.tools.acp")
        from orchestration.tools.acp import converse

        await wait_for_memory(context)
        async with programs.prepared(invocation, host, await place.open()) as launch:
            done = await converse(
                launch, prompt, settings.model, permit, context.stream if streams else lambda *_: None
            )
        return {**host.scrub(done), **place.recorded()}

    request = {"prompt": prompt, "model": settings.model, **await request_for(context, invocation)}
    outcome: dict[str, Any] = await context.effect("coding_agent", request, work, harmless=False)
    return outcome
