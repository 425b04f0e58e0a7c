import asyncio
from textwrap import dedent

from orchestration import tools
from orchestration.engine.execution import Execution, Job
from orchestration.engine.logfile import MemoryStore
from orchestration.engine.summary import summarize
from orchestration.formats.load import read
from orchestration.llm import client
from orchestration.spec.checks import check
from orchestration.spec.overrides import with_models
from orchestration.tools.host import Host, allow
from tests.support.scripted import ScriptedServer


def imported(text):
    """Imports text whose name says nothing of its format."""
    return read({"pasted": dedent(text).lstrip("\n").encode()})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text).lstrip("\n"))
    return folder / next(iter(files))


def arrows(workflow):
    return [(edge.source, edge.kind, edge.arrow.to) for edge in workflow.edges()]


def errors(workflow):
    return [problem.message for problem in check(workflow) if problem.severity == "error"]


def run(workflow, script=(), request="", variables=None, workdir=None, status="finished"):
    """Runs on the real engine against a scripted model. Gives the summary and the model's requests."""

    async def go(server):
        job = Job(with_models(workflow, connection="scripted", model="scripted"), request, variables or {})
        store = MemoryStore()
        try:
            await Execution(job, models=server.models(), host=Host(workdir, allow), store=store).run()
        finally:
            await client.close()
            await tools.close()
        return summarize(store.events)

    with ScriptedServer(list(script) if isinstance(script, tuple) else script) as server:
        summary = asyncio.run(go(server))
        assert summary.status == status, summary.error
    return summary, server.requests
