"""The stores that need no server: a JSONL file, and memory."""

import asyncio
import os
from contextlib import suppress
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import orjson
from filelock import FileLock, Timeout

from orchestration.errors import BadInput, Failure

from .events import JOURNAL_VERSION, Event


class MemoryStore:
    def __init__(self) -> None:
        self.events: list[Event] = []

    def append(self, event: Event) -> None:
        self.events.append(event)

    async def flush(self) -> None:
        # Lets other work, and Stop, have a turn even in a run that never waits for anything.
        await asyncio.sleep(0)


class LogFile:
    """Use as a context manager. `events` holds what the file had, less any line that was cut off."""

    def __init__(self, path: Path | str, *, resume: bool = False) -> None:
        self.path = Path(path)
        self.events: list[Event] = []
        self.set_aside: Path | None = None  # where an earlier file of the same name went
        self._resume = resume
        self._lock = FileLock(f"{path}.lock", timeout=0)
        self._written = self._durable = 0
        self._writing: asyncio.Handle | None = None
        self._syncing = asyncio.Lock()
        self._fault: OSError | None = None

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
            self._open()
        except Timeout:
            raise BadInput(f"Another run is writing to {self.path}.") from None
        except OSError as error:
            self._release()
            raise BadInput(f"The log {self.path} cannot be written: {error.strerror}.") from None
        except BadInput:
            self._release()
            raise
        return self

    def _open(self) -> None:
        has_content = self.path.exists() and self.path.stat().st_size > 0
        if self._resume and not has_content:
            raise BadInput(f"There is nothing to resume: {self.path} is missing or empty.")
        if has_content and not self._resume:
            numbered = (self.path.with_stem(f"{self.path.stem}.{number}") for number in count(1))
            self.set_aside = self.path.rename(next(path for path in numbered if not path.exists()))
        if self._resume:
            self.events = read_log(self.path)
            lines = self.path.read_bytes().splitlines(keepends=True)
            os.truncate(self.path, sum(map(len, _through(lines, len(self.events)))))
        self._file = self.path.open("ab")
        if self._resume and not self.path.read_bytes().endswith(b"\n"):
            self._file.write(b"\n")

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._write_out()
        with suppress(OSError):  # Only what `flush` has already reported, or what nobody waited for.
            self._file.close()
        self._release()

    def _release(self) -> None:
        if self._lock.is_locked:
            self._lock.release()
            Path(self._lock.lock_file).unlink(missing_ok=True)

    def append(self, event: Event) -> None:
        """Nothing is written after a line that was cut off, so the log can still be resumed."""
        if self._fault:
            return
        try:
            self._file.write(orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE))
        except OSError as error:
            self._fault = error
        self._written += 1
        # Events come in bursts, and one write serves a whole burst.
        self._writing = self._writing or asyncio.get_running_loop().call_soon(self._write_out)

    def _write_out(self) -> None:
        if not self._writing:
            return
        self._writing = None
        try:
            self._file.flush()
        except OSError as error:
            self._fault = error

    async def flush(self) -> None:
        """Branches that flush together share one sync."""
        wanted = self._written
        async with self._syncing:
            if self._durable < wanted:
                written = self._written
                self._write_out()
                try:
                    await asyncio.to_thread(os.fsync, self._file.fileno())
                except OSError as error:
                    self._fault = error
                self._durable = written
        if self._fault:
            problem = f"The log {self.path} cannot be written: {self._fault.strerror}."
            raise Failure(f"{problem} Make room for it, then resume the run.", fatal=True)


def _through(lines: list[bytes], number: int) -> list[bytes]:
    """The lines up to the one that holds that event."""
    filled = [place for place, line in enumerate(lines) if line.strip()]
    return lines[: filled[number - 1] + 1]


def read_log(path: Path | str) -> list[Event]:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise BadInput(f"The log {path} cannot be read: {error.strerror}.") from None
    return parse_log(content, str(path))


def _is_event(line: Any) -> bool:
    match line:
        case {"seq": int(), "t": int() | float(), "type": str()}:
            return isinstance(line.get("version", 0), int)
    return False


def parse_log(content: bytes, name: str) -> list[Event]:
    """A log's events. A last line that was cut off is left out."""
    lines = [
        (number, line)
        for number, line in enumerate(content.decode("utf-8-sig", "replace").split("\n"), 1)
        if line.strip()
    ]
    events: list[Event] = []
    for number, line in lines:
        try:
            event = orjson.loads(line)
        except ValueError:
            event = None
        if _is_event(event) and (events or event["type"] == "run_started"):
            # At once: the lines after a newer version's first may look like damage.
            if not events and event.get("version", 0) > JOURNAL_VERSION:
                raise BadInput(f"{name} was written by a newer Callsheet. Upgrade Callsheet to open it.")
            events.append(event)
        elif events and number != lines[-1][0]:
            raise BadInput(f"Line {number} of {name} is damaged, so the run cannot be read past it.")
        else:
            break
    if not events:
        raise BadInput(
            f"{name} is not a Callsheet run log. "
            f"Make one with “callsheet run FILE --log {Path(name).stem}.jsonl”."
        )
    return events
