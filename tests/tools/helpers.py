import asyncio
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from aiohttp import web

from orchestration import tools
from orchestration.engine.execution import Answer, Execution, Job, preflight
from orchestration.engine.logfile import MemoryStore
from orchestration.errors import Failure
from orchestration.llm import client
from orchestration.llm.client import Models
from orchestration.spec import WorkflowSpec, language
from orchestration.tools.host import Host, allow
from tests.support.scripted import LoopbackServer

SERVERS = Path(__file__).parent / "servers"
NOTES = [sys.executable, str(SERVERS / "notes_mcp.py")]
CODER = [sys.executable, str(SERVERS / "coder_acp.py")]


def wait_for(work):
    async def then_close():
        try:
            return await work
        finally:
            await tools.close()
            await client.close()

    return asyncio.run(then_close())


def failure_of(work):
    with pytest.raises(Failure) as caught:
        wait_for(work)
    return str(caught.value)


def workflow_of(nodes, **settings):
    return WorkflowSpec.model_validate({"nodes": nodes, **settings})


def renderer(**values):
    return lambda template: language.render(template, values)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def have_ended(pids):
    """A killed process takes a moment to go."""
    deadline = time.monotonic() + 10
    while any(map(is_alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return not any(map(is_alive, pids))


async def pids_in(file):
    """Waits for a program to write a line of process ids."""
    async with asyncio.timeout(30):
        while not (file.exists() and file.read_text().endswith("\n")):
            await asyncio.sleep(0.01)
    return [int(word) for word in file.read_text().split()]


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def repository_with(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "Start")
    return folder


class Site(LoopbackServer):
    """Answers each path from `pages`, a function of the request each. Any other path echoes the request."""

    def __init__(self, **pages):
        super().__init__()
        self.pages = pages
        self.seen = []
        self.host = f"127.0.0.1:{self.port}"

    async def handle(self, request):
        seen = {
            "method": request.method,
            "path": request.rel_url.raw_path,
            "query": dict(request.query),
            "headers": dict(request.headers),
            "body": await request.text(),
        }
        self.seen.append(seen)
        if page := self.pages.get(request.path.split("/")[1]):
            answer = page(request)
            return await answer if asyncio.iscoroutine(answer) else answer
        return web.json_response(seen)


@contextmanager
def served(app):
    """Serves an ASGI app on a free loopback port, and gives its origin."""
    import uvicorn

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Trial:
    """A run whose journal lasts from one execution to the next."""

    def __init__(self, nodes, *, host=None, models=None, text="the request", rehearsal=False, **settings):
        self.job = Job(workflow_of(nodes, **settings), text, rehearsal=rehearsal)
        self.host = host or Host(allows_program=allow)
        self.models = models or Models({}, rehearse=rehearsal)
        self.store = MemoryStore()
        self.events = self.store.events

    def execution(self, **options):
        return Execution(
            self.job,
            models=self.models,
            host=self.host,
            store=self.store,
            history=list(self.events),
            **options,
        )

    def run(self, **options):
        preflight(self.job, self.models, self.host)

        async def scenario():
            return await self.execution(**options).run()

        return wait_for(scenario())

    def output(self, **options):
        ended = self.run(**options)
        assert (ended["status"], ended["error"]) == ("finished", None), ended["error"]
        return ended["output"]

    def stopped_at(self, pid_file):
        """Presses Stop once a program has written its process ids, and gives those."""

        async def scenario():
            execution = self.execution()
            running = asyncio.create_task(execution.run())
            pids = await pids_in(pid_file)
            execution.stop()
            assert (await running)["status"] == "stopped"
            return pids

        return wait_for(scenario())

    def crash_during(self, effect):
        """Leaves the journal as it was just after the last such effect began."""
        last = max(event["seq"] for event in self.of_type("effect_started") if event["effect"] == effect)
        del self.events[last:]

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def notices(self):
        return " ".join(event["text"] for event in self.of_type("notice"))

    def answer(self, **outcome):
        question = self.of_type("effect_started")[-1]
        assert question["effect"] == "person"
        return {"resumed_by": "answer", "answers": [Answer(question["path"], question["hash"], outcome)]}
