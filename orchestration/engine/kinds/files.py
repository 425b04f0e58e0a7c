"""The files that a step must produce, and those that a run reads."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from orchestration.engine.context import Context
from orchestration.errors import Failure
from orchestration.spec import BaseNode
from orchestration.tools import git
from orchestration.tools.network import MAX_BYTES

from .folders import earlier_worktrees, home_of, inside


def _folders(context: Context) -> list[Path]:
    return [*map(Path, reversed(earlier_worktrees(context))), home_of(context.run)]


def _candidates(folders: list[Path], name: str) -> Iterator[Path]:
    for folder in folders:
        with suppress(OSError):
            if (path := inside(folder, name)).exists():
                yield path


async def require_files(context: Context, node: BaseNode) -> None:
    names = [context.render(template) for template in node.required_files]
    own = context.state.worktrees.get(context.node_id)

    async def check() -> list[str]:
        folders = [Path(own)] if own else _folders(context)
        if missing := [name for name in names if not any(_candidates(folders, name))]:
            raise Failure(f"It did not produce {git.listed(missing)}, in {folders[-1]}.")
        return names

    await context.effect(
        "file", {"required": names, "after": earlier_worktrees(context)}, check, harmless=True
    )


async def read_file(context: Context, name: str) -> str:
    """A file that an earlier step made, that is in the workflow's folder, or that travels with it."""

    def read() -> str:
        path = next((path for path in _candidates(_folders(context), name) if path.is_file()), None)
        if path is None:
            if name in context.scope.files:
                return context.scope.files[name]
            raise Failure(f"There is no file “{name}” in the workflow's folder or among its files.")
        if path.stat().st_size > MAX_BYTES:
            raise Failure(f"“{name}” is larger than {MAX_BYTES // 10**6} MB, which is the most that is read.")
        try:
            return str(context.run.host.scrub(path.read_text(encoding="utf-8-sig")))
        except UnicodeError:
            raise Failure(f"“{name}” is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise Failure(f"“{name}” cannot be read: {error.strerror}.") from None

    request = {"read": name, "after": earlier_worktrees(context)}
    return str(await context.effect("file", request, lambda: asyncio.to_thread(read), harmless=True))
