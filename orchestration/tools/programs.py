"""From a command and its values to a process, with the permission checked at the last moment."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from orchestration.errors import Failure

from . import filling, processes
from .commands import Command
from .filling import Pieces, Render
from .host import Host
from .processes import Launch


@dataclass(frozen=True)
class Invocation:
    """A command with its templates filled in."""

    command: Command
    argv: list[str]
    env: dict[str, Pieces]
    stdin: str

    @classmethod
    def of(cls, command: Command, render: Render, *, stdin: str | None = None) -> "Invocation":
        fixed = command.fixed_words
        return cls(
            command,
            fixed + [render(word) for word in command.words[len(fixed) :]],
            {name: filling.fill(value, render) for name, value in command.env.items()},
            render(command.stdin) if stdin is None else stdin,
        )

    @property
    def has_secrets(self) -> bool:
        return any(piece.secret for pieces in self.env.values() for piece in pieces)

    def to_data(self) -> dict[str, Any]:
        """What the journal records. It holds no secret."""
        env = {name: filling.as_text(pieces) for name, pieces in self.env.items()}
        return {"command": self.argv, "env": env, "stdin": self.stdin}


@asynccontextmanager
async def prepared(
    invocation: Invocation, host: Host, folder: Path | None = None, env: Mapping[str, str] | None = None
) -> AsyncIterator[Launch]:
    """The launch of an allowed command. Without any folder, it works in an empty temporary one."""
    command = invocation.command
    if refusal := await asyncio.to_thread(host.refusal, command, folder):
        raise Failure(refusal, fatal=True)
    own = {
        name: filling.as_text(filling.revealed(value, host.secrets)) for name, value in invocation.env.items()
    }
    with tempfile.TemporaryDirectory(prefix="callsheet-", ignore_cleanup_errors=True) as scratch:
        paths: dict[str, Path] = {}
        for word, script in command.scripts(host.workdir, folder).items():
            if isinstance(script, str):
                paths[word] = _written(script, Path(scratch, "scripts", str(len(paths))), word)
            elif word == command.script:
                paths[word] = script
        fixed = len(command.fixed_words)
        argv = [str(paths.get(word, word)) for word in invocation.argv[:fixed]] + invocation.argv[fixed:]
        work = folder or host.workdir
        if work is None:
            (work := Path(scratch, "work")).mkdir()
        try:
            yield Launch(argv, work, {**(env or {}), **own}, command.script or invocation.argv[0], host.scrub)
        except Failure as failure:
            failure.args = (host.scrub(str(failure)),)
            raise


def _written(text: str, folder: Path, name: str) -> Path:
    folder.mkdir(parents=True)
    path = folder / PurePosixPath(name).name
    # Browsers send Windows line ends, which a shell would take as part of each command.
    path.write_text(text.replace("\r\n", "\n"), encoding="utf-8", newline="\n")
    path.chmod(0o700)
    return path


async def run(
    invocation: Invocation, host: Host, folder: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    """What the program printed, without the line end that closes it."""
    async with prepared(invocation, host, folder, env) as launch:
        printed: str = host.scrub(await processes.run(launch, invocation.stdin))
    return printed.rstrip("\r\n")
