"""Where a step works on this computer, and what becomes of its files when the run ends."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from orchestration.engine import paths
from orchestration.engine.context import Context
from orchestration.engine.run import Run
from orchestration.engine.state import State
from orchestration.errors import Failure
from orchestration.spec.nodes import WorksInFolder
from orchestration.tools import git
from orchestration.tools.worktrees import Repository, in_turn, name_for

# A step keeps its worktree through all of these.
_REPEATS = ("#try", "#pass", "#turn", "#call", "#hop")
_COMMAND = "callsheet worktrees"


@dataclass
class _Used:
    """The folders of one execution. A replay passes every step again, so this is always complete."""

    repository: "asyncio.Future[Repository | None]"
    steps: dict[str, str] = field(default_factory=dict)  # a worktree's name -> its step's
    wanted_back: set[str] = field(default_factory=set)


async def _used(run: Run) -> tuple[_Used, Repository | None]:
    if _Used not in run.cache:
        run.cache[_Used] = _Used(asyncio.ensure_future(in_turn(lambda: Repository.around(run.host.workdir))))
    used: _Used = run.cache[_Used]
    with run.working():
        return used, await asyncio.shield(used.repository)


def home_of(run: Run) -> Path:
    """The workflow's folder. Where it has none, the run gets one that outlasts a wait or a restart."""
    if run.host.workdir is not None:
        return run.host.workdir
    from platformdirs import user_cache_path

    return user_cache_path("callsheet") / "runs" / name_for("run", run.id)


def own_folder(context: Context) -> Path:
    """Where the step worked, once it has."""
    if worktree := context.state.worktrees.get(context.node_id):
        return Path(worktree)
    return _made_home(context.run)


def _made_home(run: Run) -> Path:
    home = home_of(run)
    if run.host.workdir is None and home not in run.cache:
        run.cache[home] = True
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        run.closing.callback(_leave_home, run, home)
    return home


def _leave_home(run: Run, home: Path) -> None:
    if any(home.glob("*")):
        _tell(run, f"The files that this run made are in {home}.")
    else:
        with suppress(OSError):
            home.rmdir()


def _tell(run: Run, text: str) -> None:
    run.journal.note("notice", path="#worktrees", text=text)


def earlier_worktrees(context: Context) -> list[str]:
    """Part of a request: a rerun may not reuse an outcome if the files that it saw were made afresh."""
    return list(dict.fromkeys(context.state.worktrees.values()))


@dataclass(frozen=True)
class Place:
    """A step's folder, decided but not yet made: a step that is replayed makes nothing."""

    context: Context
    node: WorksInFolder
    used: _Used
    repository: Repository | None
    name: str

    @classmethod
    async def of(cls, context: Context, node: WorksInFolder) -> "Place":
        used, repository = await _used(context.run)
        if node.worktree == "isolated" and repository is None:
            raise Failure(
                "It needs its own copy of the files, but the workflow's folder is not in a git repository."
            )
        if node.worktree == "off" or repository is None:
            return cls(context, node, used, None, "")
        if node.worktree_group:
            key = f"{context.path.rpartition(f'/{paths.INSIDE}/')[0]}#group:{node.worktree_group}"
        else:
            key = "/".join(part for part in context.path.split("/") if not part.startswith(_REPEATS))
        name = name_for(node.worktree_group or context.node_id, f"{context.run.id}/{key}")
        used.steps.setdefault(name, node.worktree_group or context.name)
        return cls(context, node, used, repository, name)

    async def open(self) -> Path:
        if repository := self.repository:
            earlier = [
                name for folder in earlier_worktrees(self.context) if (name := repository.name_of(folder))
            ]
            folder = await in_turn(lambda: repository.open(self.name, earlier))
        else:
            folder = _made_home(self.context.run)
        for template in self.node.required_files:
            with suppress(OSError):
                inside(folder, self.context.render(template)).parent.mkdir(parents=True, exist_ok=True)
        return folder

    def recorded(self) -> dict[str, str]:
        """What the step's outcome has to say about its folder."""
        return {"worktree": str(self.repository.folder(self.name))} if self.repository else {}

    def state_after(self, worktree: str | None) -> State:
        """`worktree` is from the outcome, so it is another run's if the outcome was reused."""
        if not worktree:
            return self.context.state
        if self.repository and (name := self.repository.name_of(worktree)):
            self.used.steps.setdefault(name, self.context.name)
            if self.node.keep_changes:
                self.used.wanted_back.add(name)
        return self.context.state.with_worktree(self.context.node_id, worktree)


def inside(folder: Path, name: str) -> Path:
    path = Path(os.path.realpath(folder / name.replace("\0", "")))  # Path.resolve raises on a loop of links.
    if not path.is_relative_to(folder.resolve()):
        raise Failure(f"“{name}” is outside the workflow's folder.")
    return path


async def finish(run: Run, state: State | None) -> None:
    """Brings back the changes that are wanted, and removes the worktrees that have nothing of their own.

    Without a `state` the run did not finish, and keeps them all to resume with.
    """
    if _Used not in run.cache:
        return
    used, repository = await _used(run)
    if repository is None or not any(map(repository.has, used.steps)):
        return
    if state is None:
        _tell(run, f"The run's copies of the files are kept in {repository.home}. See them with: {_COMMAND}")
        return
    names = dict.fromkeys(repository.name_of(folder) or "" for folder in state.worktrees.values())
    clashes = []
    for name in [name for name in names if name in used.wanted_back and repository.has(name)]:
        whose = f"The changes of “{used.steps[name]}”"
        try:
            if files := await in_turn(partial(repository.apply, name)):
                _tell(run, f"{whose} were brought back: {git.listed(files)}.")
        except git.Conflict as conflict:
            clashes.append(
                f"{whose} were not brought back, because {git.listed(conflict.files)} also changed in "
                f"the folder. They are in {repository.folder(name)}."
            )
    if clashes:
        raise Failure(" ".join([*clashes, "Make the two agree, then resume."]))
    for name, holdings in (await in_turn(partial(repository.tidy, used.steps))).items():
        how = f" Bring the changes back with: {_COMMAND} apply {name}" if holdings.changed else ""
        _tell(run, f"“{used.steps[name]}” left {holdings}. They are in {repository.folder(name)}.{how}")
