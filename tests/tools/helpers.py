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
from orchestration.errors import Failure
from orchestration.spec import WorkflowSpec, language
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
    async with asyncio.timeout(60):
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
