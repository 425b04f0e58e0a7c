"""Starts host processes without a shell, and sees to it that nothing they started outlives them."""

import asyncio
import errno
import os
import shutil
import signal
import subprocess
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process, SubprocessStreamProtocol
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from orchestration.errors import Failure
from orchestration.spec.workflow import Limits

MAX_OUTPUT_BYTES = 10_000_000
SHOWN_ERROR_CHARACTERS = 2_000
# Far more than is shown, so that a secret is still whole when it is looked for.
KEPT_ERROR_BYTES = 1_000_000
GRACE_SECONDS = 0.3
MEMORY_POLL_SECONDS = 0.25
INHERITED = (
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR",
    "SYSTEMROOT", "PATHEXT", "COMSPEC", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
)  # fmt: skip
_HOW_TO_INSTALL = {
    "tsx": "npm install -g tsx",
    "claude-code-acp": "npm install -g @zed-industries/claude-code-acp",
}


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    # What messages call it.
    name: str = ""
    scrub: Callable[[str], str] = field(default=str, repr=False)


def minimal_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ}


def _guard(group: int) -> subprocess.Popen[bytes] | None:
    """A shell that kills the group when its input ends, which it does however this process dies."""
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", f"read line; kill -s KILL -- -{group}"],
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            env={},
            start_new_session=True,
        )
    except OSError:  # Windows has neither the shell nor groups.
        return None


class _Watcher(SubprocessStreamProtocol):
    """Ends a process's group when it exits, so that a child left behind cannot hold its pipes open."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        super().__init__(limit=MAX_OUTPUT_BYTES, loop=self.loop)
        self.exited = asyncio.Event()
        self.errors_ended = asyncio.Event()
        self.error_tail = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        assert isinstance(transport, asyncio.SubprocessTransport)
        self.transport = transport
        self.guard = _guard(transport.get_pid())

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        super().pipe_connection_lost(fd, exc)
        if fd == 2:
            self.errors_ended.set()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self.error_tail += data
            del self.error_tail[:-KEPT_ERROR_BYTES]
        else:
            super().pipe_data_received(fd, data)

    def process_exited(self) -> None:
        super().process_exited()
        _signal_group(self.transport.get_pid(), kill=True)
        # At once, because the group's number can now be given to another.
        if self.guard:
            with self.guard:
                self.guard.kill()
        self.exited.set()
        # A child that left the group may still hold the pipes.
        self.loop.call_later(1, self.transport.close)


class Running:
    def __init__(self, name: str, scrub: Callable[[str], str], process: Process, watcher: _Watcher) -> None:
        assert process.stdin and process.stdout
        self.name, self.scrub, self.process, self.watcher = name, scrub, process, watcher
        self.stdin, self.stdout = process.stdin, process.stdout

    async def wait_for_end(self, seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.watcher.exited.wait()
                # A quick program can be gone before its complaint has been read.
                await self.watcher.errors_ended.wait()

    def last_words(self, printed: bytes = b"") -> str:
        """How it ended, with the end of what it said."""
        status = self.process.returncode
        if status is None:
            how = "stopped answering"
        else:
            how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        tail = self.watcher.error_tail if self.watcher.error_tail.strip() else printed[-KEPT_ERROR_BYTES:]
        said = self.scrub(tail.decode(errors="replace")).strip()[-SHOWN_ERROR_CHARACTERS:]
        return f"“{self.name}” {how}" + (f": {said}" if said else ".")


@asynccontextmanager
async def started(launch: Launch) -> AsyncIterator[Running]:
    name = launch.name or launch.argv[0]
    env = minimal_environment() | dict(launch.env)
    loop = asyncio.get_running_loop()
    try:
        transport, watcher = await loop.subprocess_exec(
            _Watcher,
            _executable(launch, env),
            *launch.argv[1:],
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=launch.folder,
            env=env,
            start_new_session=True,
        )
    except ValueError:
        raise Failure(f"“{name}” cannot be given a value that holds a null character.") from None
    except OSError as error:
        raise Failure(f"“{name}” could not be started: {_why_not(error)}.") from None
    running = Running(name, launch.scrub, Process(transport, watcher, loop), watcher)
    try:
        yield running
    finally:
        try:
            if not watcher.exited.is_set():
                await _end(running)
        finally:
            transport.close()


async def run(launch: Launch, stdin: str = "") -> str:
    """What the program printed. Cancelling this ends the program and all that it started."""
    async with started(launch) as running:
        running.stdin.write(stdin.encode(errors="replace"))
        running.stdin.close()
        printed = bytearray()
        while chunk := await running.stdout.read(2**16):
            printed += chunk
            if len(printed) > MAX_OUTPUT_BYTES:
                raise Failure(
                    f"“{running.name}” was stopped because it printed more than "
                    f"{MAX_OUTPUT_BYTES // 10**6} MB. Have it write to a file instead."
                )
        await running.wait_for_end()
        if running.process.returncode:
            raise Failure(running.last_words(bytes(printed)))
        return printed.decode("utf-8-sig", errors="replace")


def _executable(launch: Launch, env: Mapping[str, str]) -> str:
    program = launch.argv[0]
    if Path(program).name != program:
        return str(launch.folder / program)
    found = shutil.which(program, path=env.get("PATH")) or (sys.executable if program == "python3" else "")
    if not found:
        remedy = (
            f"Install it with: {how}"
            if (how := _HOW_TO_INSTALL.get(program))
            else "Install it, or give its full path."
        )
        raise Failure(f"“{program}” is not installed on this computer, or is not on its PATH. {remedy}")
    if Path(found).suffix.lower() in (".bat", ".cmd") and any(
        set(word) & set('&|<>^%"\n') for word in launch.argv
    ):
        raise Failure(f"“{program}” is a batch file, which would read part of its arguments as commands.")
    return found


def _why_not(error: OSError) -> str:
    return {
        errno.ENOENT: "there is no such file, or its first line names a program that is missing",
        errno.EACCES: "it is not marked as executable",
        errno.ENOEXEC: "it is not a program, and its first line does not say what runs it",
        errno.E2BIG: "an argument or environment value is too long, so give long text as its input",
    }.get(error.errno or 0, error.strerror or str(error))


def _signal_group(pid: int, *, kill: bool) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL if kill else signal.SIGTERM)


async def _end(running: Running) -> None:
    import psutil

    pid = running.process.pid
    family = []
    # Listed first: a child in a group of its own cannot be traced once its parent has gone.
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
    try:
        _signal_group(pid, kill=False)
        await running.wait_for_end(GRACE_SECONDS)
    finally:
        _signal_group(pid, kill=True)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
    await running.wait_for_end(GRACE_SECONDS)


def memory_shortage(limits: Limits) -> str | None:
    """Why no further program may start just now."""
    if limits.memory_percent is None and limits.free_memory_mb is None:
        return None
    import psutil

    memory = psutil.virtual_memory()
    if limits.memory_percent is not None and memory.percent > limits.memory_percent:
        return f"more than {limits.memory_percent:g}% of this computer's memory is in use"
    if limits.free_memory_mb is not None and memory.available < limits.free_memory_mb * 2**20:
        return f"less than {limits.free_memory_mb:,} MB of this computer's memory is free"
    return None


async def wait_for_memory(limits: Limits) -> None:
    while memory_shortage(limits):
        await asyncio.sleep(MEMORY_POLL_SECONDS)
