"""squadria's Actor, Job and Squad."""

from typing import Any

from orchestration.spec.patterns import PATTERNS
from orchestration.wording import suggestion

from ..draft import template
from ..reading import BadFile
from .reading import Reading
from .scripts import add_tool
from .values import Function, Made

PERSONA = ("title", "objective", "expertise")
PROCESSES = ("sequential", "parallel", "hierarchical")
DEFAULT_MODEL = "gpt-4o"


def read(reading: Reading) -> bool:
    squads = reading.program.find("Squad")
    if not squads:
        return False
    squad, draft = reading.only_last(squads, "squad"), reading.draft
    actors, jobs = reading.objects(squad, "actors", 0, "Actor"), reading.objects(squad, "jobs", 1, "Job")
    process = reading.text(squad, "process", 2) or "sequential"
    if process not in PROCESSES:
        raise BadFile(f"There is no process called “{process}”.{suggestion(process, PROCESSES)}", squad.line)
    if process == "hierarchical":
        _manage(reading, squad, actors, jobs)
        return True
    steps = [_add_job(reading, job) for job in jobs]
    if process == "parallel":
        draft.data["start"] = steps
    else:
        draft.chain(steps)
    return True


def _add_actor(reading: Reading, actor: Made, wanted_id: str = "", **fields: Any) -> str:
    title = reading.text(actor, "title", 0) or actor.variable or "Actor"
    persona = {name: reading.words(actor, name, place) for place, name in enumerate(PERSONA)}
    persona |= {"tone": reading.plain(actor, "tone", 3), "language": reading.words(actor, "language", 4)}
    by_name = reading.text(actor, "model") or DEFAULT_MODEL
    model = (
        reading.model_of(actor, default=DEFAULT_MODEL) if actor.get("llm") else reading.draft.preset(by_name)
    )
    fields = {
        "name": title,
        "description": reading.text(actor, "objective", 1),
        "persona": persona,
        "model": model,
    } | fields
    if guardrails := reading.plain(actor, "guardrails"):
        fields["guardrails"] = guardrails
        reading.draft.note(
            "Guardrails are checked here as well as told, which costs a model call for each answer."
        )
    node_id = reading.draft.add(wanted_id or title, **fields)
    for plugin in reading.objects(actor, "plugins", None, "Plugin"):
        if isinstance(function := plugin.get("func", 2), Function):
            name, description = reading.text(plugin, "name", 0), reading.text(plugin, "description", 1)
            reading.draft.link(
                node_id, add_tool(reading, function, name=name, description=description), "calls"
            )
        else:
            reading.unreadable("This plugin's function", plugin, plugin.line)
    return node_id


def _add_job(reading: Reading, job: Made) -> str:
    fields = {
        "task": reading.words(job, "description", 0),
        "expected_output": reading.words(job, "expected_output", 1),
        "context": reading.words(job, "context", 3) or None,
        "retries": reading.plain(job, "max_retries", 4),
    }
    actors = reading.objects(job, "actor", 2, "Actor")
    return (
        _add_actor(reading, actors[0], **fields)
        if actors
        else reading.draft.add(job.variable or "job", **fields)
    )


def _manage(reading: Reading, squad: Made, actors: list[Made], jobs: list[Made]) -> None:
    managers = reading.objects(squad, "manager", 3, "Actor")
    workers = [actor for actor in actors if actor not in managers]
    if not (managers and workers):
        raise BadFile("A hierarchical squad needs a manager and at least one other actor.", squad.line)
    goals = [
        f"{reading.text(job, 'description', 0)} Expected: {reading.text(job, 'expected_output', 1)}"
        for job in jobs
    ]
    for job in jobs:
        job.used |= {"actor", "context", "max_retries"}  # squadria ignores them too.
    team = [_add_actor(reading, actor) for actor in [managers[0], *workers]]
    draft = reading.draft
    draft.nodes[team[0]]["task"] = template("\n".join(goals))
    draft.data = PATTERNS["manager"].apply(draft.finish().workflow, team).to_data()
    draft.nodes = draft.data.pop("nodes")
