"""Runs cases without a server, a few at a time."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestration.api import Workflow
from orchestration.api.result import Question, Result
from orchestration.api.runner import Options, Runner
from orchestration.drawing.tally import Tally
from orchestration.engine.events import Event
from orchestration.engine.history import paid_usage
from orchestration.engine.summary import Usage

from . import checks
from .case import Case


@dataclass
class Outcome:
    case: Case
    faults: list[str]
    answer: str
    log: Path | None


@dataclass
class Suite:
    workflow: Workflow
    options: Options
    logs: Path | None = None
    at_once: int = checks.AT_ONCE
    usage: Usage = field(default_factory=Usage)
    tally: Tally = field(default_factory=Tally)
    _runners: set[Runner] = field(default_factory=set)
    _stopped: bool = False

    def stop(self) -> None:
        self._stopped = True
        for runner in self._runners:
            runner.stop()

    async def run(self, cases: Sequence[Case], report: Callable[[Outcome], None]) -> list[Outcome]:
        """Reports in the cases' order. Raises BadInput if the workflow cannot run at all."""
        room = asyncio.Semaphore(self.at_once)

        async def in_turn(number: int, case: Case) -> Outcome | None:
            async with room:
                return None if self._stopped else await self._try(number, case)

        tasks = [asyncio.create_task(in_turn(number, case)) for number, case in enumerate(cases, 1)]
        outcomes = []
        try:
            for task in tasks:
                if (outcome := await task) and not self._stopped:
                    outcomes.append(outcome)
                    report(outcome)
        finally:
            self.stop()
            await asyncio.gather(*tasks, return_exceptions=True)
        return outcomes

    async def _try(self, number: int, case: Case) -> Outcome:
        workflow, log = self.workflow, self.logs and self.logs / f"case-{number}.jsonl"
        job = checks.job_for(case, workflow)
        options: Options = {**self.options, "variables": job.variables, "log": log}
        result = await self._run(workflow.runner(job.input, options), case)
        self.tally.add(result.events)
        findings = checks.check(case, workflow, result.events)
        if options.get("rehearse"):
            return Outcome(case, findings.faults if result.status == "failed" else [], findings.answer, log)
        if judging := checks.judge_job(case, workflow, findings):
            judge = Workflow.from_spec(judging.workflow).runner(
                judging.input, {**options, "variables": {}, "log": None}
            )
            findings.faults += checks.judged((await self._run(judge, case)).events)
        return Outcome(case, findings.faults, findings.answer, log)

    async def _run(self, runner: Runner, case: Case) -> Result:
        events: list[Event] = []
        unheard: list[Event] = []

        async def answer(question: Question) -> dict[str, Any] | None:
            asked = next(event for event in unheard if Question.from_event(event) == question)
            unheard.remove(asked)
            return checks.reply_to(asked, case, self.workflow, events)

        def hear(event: Event) -> None:
            events.append(event)
            if event["type"] == "effect_started" and event["effect"] == "person":
                unheard.append(event)
            if usage := paid_usage(event):
                self.usage.add(usage)

        runner.options, runner.on_event = {**runner.options, "ask": answer}, hear
        self._runners.add(runner)
        if self._stopped:
            runner.stop()
        try:
            return await runner.run()
        finally:
            self._runners.discard(runner)
