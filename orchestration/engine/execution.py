"""One stretch of a run: from its start or a resume, until it ends, waits for a person or is abandoned."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from orchestration.errors import BadInput, Failure, Halt
from orchestration.llm.client import Models
from orchestration.spec.plan import plan, team_of
from orchestration.tools.host import Host

from .context import Context
from .events import JOURNAL_VERSION, Event, OnLiveText, Store
from .extensions import Extensions
from .job import Job
from .journal import Journal, digest
from .kinds import folders
from .preflight import preflight
from .questions import Answer, AskPerson, Questions
from .run import Run
from .scheduler import Scheduler
from .scope import Scope
from .state import State

__all__ = ["Answer", "Execution", "Job", "preflight"]

logger = logging.getLogger(__name__)

# More turns of the event loop than it takes for news to climb out of the deepest nesting.
QUIET_TURNS = 300
IDLE_CHECK_SECONDS = 0.02


class Execution:
    def __init__(
        self,
        job: Job,
        *,
        models: Models,
        host: Host,
        store: Store,
        history: Sequence[Event] = (),
        resumed_by: Literal["person", "answer", "recovery"] = "recovery",
        answers: Iterable[Answer] = (),
        reuse: Sequence[Event] = (),
        replace: Mapping[str, Any] | None = None,
        on_text: OnLiveText | None = None,
        on_event: Callable[[Event], None] | None = None,
        ask_person: AskPerson | None = None,
        extensions: Extensions | None = None,
    ) -> None:
        self.job = job
        self._journal = Journal(store, history, reuse, on_event)
        self._history = history
        self._resumed_by = resumed_by
        self._ending: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        holders = {
            start: job.agent
            for start in job.workflow.starts
            if job.agent and job.agent in team_of(job.workflow, start)[1:]
        }
        self._run = Run(
            id="",
            journal=self._journal,
            models=models,
            host=host,
            limits=job.workflow.limits,
            rehearsal=job.rehearsal,
            messages=job.messages,
            holders=holders,
            questions=Questions(answers),
            replacements=replace or {},
            extensions=extensions or Extensions(),
            on_text=on_text,
            ask_person=ask_person,
        )

    def stop(self) -> None:
        self._ending.put_nowait({"status": "stopped", "error": "The run was stopped."})

    def answer(self, answer: Answer) -> None:
        self._run.questions.give(answer)

    async def run(self) -> Event:
        """Returns the run_ended event. Cancelling this abandons the run as a crash would."""
        self._begin()
        async with self._run.closing:
            ending = await self._work_until_ended()
            if ending["status"] in ("failed", "stopped"):
                await folders.finish(self._run, None)
                if self._run.output_so_far:
                    ending["output"] = self._run.output_so_far()
        blank = {
            "output": None,
            "answered_by": None,
            "error": None,
            "error_node": None,
            "variables": self.job.variables,
        }
        ended = self._journal.append("run_ended", **(blank | ending))
        await self._journal.store.flush()
        return ended

    def _begin(self) -> None:
        started = self.job.event_fields
        if not self._history:
            first = self._journal.append("run_started", version=JOURNAL_VERSION, **started)
        else:
            first = self._history[0]
            latest = next(event["workflow"] for event in reversed(self._history) if "workflow" in event)
            changed = {} if latest == started["workflow"] else {"workflow": started["workflow"]}
            self._journal.append("run_resumed", by=self._resumed_by, **changed)
        self._run.id = digest([first["t"], first["input"], first["variables"]])

    async def _work_until_ended(self) -> dict[str, Any]:
        run = self._run
        duties = (self._work(), self._put_aside_when_idle(), self._stop_when_out_of_time())
        tasks = [asyncio.create_task(duty) for duty in duties]
        try:
            return await self._ending.get()
        except asyncio.CancelledError:
            self._journal.closed = True
            raise
        finally:
            run.stopping = True
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _stop_when_out_of_time(self) -> None:
        run, history = self._run, self._journal.history
        allowed = run.allowance("#minutes", run.limits.minutes) * 60
        worked = history.seconds
        while worked < allowed:
            await asyncio.sleep(max(allowed - worked, IDLE_CHECK_SECONDS))
            worked = history.seconds + (0 if run.is_asking else time.time() - history.last_time)
        message = (
            f"The run reached its limit of {run.limits.minutes:g} minutes. Resume to allow as long again."
        )
        self._ending.put_nowait({"status": "stopped", "error": str(run.reached("#minutes", message))})

    async def _work(self) -> None:
        ending: dict[str, Any]
        try:
            ending = await self._run_steps()
        except Halt as halt:
            ending = {
                "status": "stopped",
                "error": str(halt),
                "error_node": halt.node,
                "output": halt.partial or None,
            }
        except (Failure, BadInput) as failure:
            ending = {"status": "failed", "error": str(failure), "error_node": getattr(failure, "node", None)}
        except Exception as error:
            logger.exception("A run met an unexpected fault")
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            ending = {
                "status": "failed",
                "error": f"The run met an unexpected fault: {self._run.host.scrub(str(error))}",
            }
        self._ending.put_nowait(ending)

    async def _run_steps(self) -> dict[str, Any]:
        job, run = self.job, self._run
        scope = Scope(job.workflow)
        state = State.starting_with(job.workflow.starting_values(job.variables, strict=False))
        starts_elsewhere = job.agent and not run.holders and job.agent not in job.workflow.starts
        steps = plan(job.workflow, [job.agent]) if job.agent and starts_elsewhere else scope.plan
        outcome = await Scheduler(Context(run, scope, job.input, state), steps).run()
        with run.working():
            await folders.finish(run, outcome.state)
        return {
            "status": "finished",
            "output": outcome.output,
            "answered_by": outcome.answered_by,
            "variables": outcome.state.values(),
        }

    async def _put_aside_when_idle(self) -> None:
        """Ends this execution as waiting once nothing is left to do but hear from people."""
        run = self._run
        while await run.questions.asked.wait():
            activity = self._journal.activity
            for _ in range(0 if run.at_work else QUIET_TURNS):
                await asyncio.sleep(0)
            if not run.questions.open:
                run.questions.asked.clear()
            elif not run.at_work and activity == self._journal.activity:
                self._ending.put_nowait({"status": "waiting"})
                return
            else:
                await asyncio.sleep(IDLE_CHECK_SECONDS)
