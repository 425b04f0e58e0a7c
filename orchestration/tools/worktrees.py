"""A step's own copy of a git repository. Nothing that a step made is removed unless it is also elsewhere."""

import asyncio
import hashlib
import re
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

from orchestration.errors import Failure

from . import git
from .git import Conflict

T = TypeVar("T")
# Ignored folders that tools make again by themselves.
CACHES = {
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    "node_modules",
    ".venv",
}

_one_at_a_time = ThreadPoolExecutor(1, thread_name_prefix="worktrees")


async def in_turn(work: Callable[[], T]) -> T:
    """Git work runs singly and off the event loop. Once begun it finishes, even if the run is stopped."""
    return await asyncio.get_running_loop().run_in_executor(_one_at_a_time, work)


def name_for(label: str, key: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:40] or "step"
    return f"{readable}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Holdings:
    """What a worktree has that the repository's own folder lacks."""

    changed: list[str]
    conflicts: list[str]
    # Ignored files, and what is in nested repositories and submodules: git cannot bring these back.
    untracked: list[str]

    def __bool__(self) -> bool:
        return bool(self.changed or self.conflicts or self.untracked)

    def __str__(self) -> str:
        parts = {
            "changes to {}": self.changed,
            "changes that conflict with the folder's in {}": self.conflicts,
            "files that git does not track: {}": self.untracked,
        }
        return (
            "; ".join(text.format(git.listed(files)) for text, files in parts.items() if files)
            or "nothing new"
        )


@dataclass(frozen=True)
class Repository:
    top: Path
    # The workflow's folder, relative to the top.
    inside: Path

    @classmethod
    def around(cls, workdir: Path | None) -> "Repository | None":
        if workdir is None or not shutil.which("git"):
            return None
        top = git.attempt(workdir, "rev-parse", "--show-toplevel").stdout.rstrip("\n")
        # A repository of a home folder's settings is not a project to copy.
        if not top or Path(top).resolve() == Path.home().resolve():
            return None
        inside = workdir.resolve().relative_to(Path(top).resolve())
        ignored = inside.parts and git.attempt(Path(top), "check-ignore", "-q", str(inside)).returncode == 0
        return None if ignored else cls(Path(top).resolve(), inside)

    @property
    def home(self) -> Path:
        return self.top / ".callsheet" / "worktrees"

    def names(self) -> list[str]:
        return sorted(link.parent.name for link in self.home.glob("*/.git"))

    def has(self, name: str) -> bool:
        return (self.home / name / ".git").exists()

    def folder(self, name: str) -> Path:
        return self.home / name / self.inside

    def name_of(self, folder: str) -> str | None:
        path = Path(folder)
        return path.relative_to(self.home).parts[0] if self.home in path.parents else None

    def open(self, name: str, earlier: Iterable[str] = ()) -> Path:
        """Makes or reuses a worktree, and adds the folder's work and what the earlier worktrees hold."""
        root = self.home / name
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / ".gitignore").write_text("*\n")
        base = git.snapshot(self.top)
        if not self.has(name):
            start = git.resolve(self.top, "HEAD") or base
            git.git(self.top, "worktree", "add", "--force", "--detach", str(root), start)
            git.restore(root, start, base)
        wanted = now = self._tip(name)
        # A clash with the folder is named when the changes are brought back.
        with suppress(Conflict):
            wanted = git.merge(root, now, base)
        for other in dict.fromkeys(earlier):
            if other != name and self.has(other):
                try:
                    wanted = git.merge(root, wanted, self._tip(other))
                except Conflict as conflict:
                    raise Failure(
                        f"Earlier work changed {git.listed(conflict.files)} in different ways, once in "
                        f"{self.home / other}. Run those steps one after another, or turn off this "
                        "step's own copy of the files and let it read theirs."
                    ) from None
        git.restore(root, now, wanted)
        self.folder(name).mkdir(parents=True, exist_ok=True)
        return self.folder(name)

    def holdings(self, name: str) -> Holdings:
        return self._holdings(name, git.snapshot(self.top), self._tip(name))

    def _tip(self, name: str) -> str:
        """A file from the folder counts even if the worktree ignores it, or it would seem deleted."""
        root = self.home / name
        return git.snapshot(root, including=git.ancestor(root, git.ref_of(root), git.ref_of(self.top)))

    def _holdings(self, name: str, base: str, tip: str) -> Holdings:
        root = self.home / name
        ignored = git.names(root, "ls-files", "--others", "--ignored", "--exclude-standard")
        untracked = [path for path in ignored if CACHES.isdisjoint(PurePosixPath(path).parts)]
        links = [
            entry.split("\t", 1)[1] for entry in git.names(root, "ls-tree", "-r", tip) if entry[:2] == "16"
        ]
        untracked += [path for path in links if any((root / path).glob("*"))]
        try:
            return Holdings(git.differences(root, base, git.merge(root, base, tip)), [], untracked)
        except Conflict as conflict:
            return Holdings([], conflict.files, untracked)

    def apply(self, name: str) -> list[str]:
        """Brings all of a worktree's changes into the folder, or on a Conflict none. Gives the files."""
        tip = self._tip(name)
        base = git.snapshot(self.top, including=tip)
        merged = git.merge(self.top, base, tip)
        git.restore(self.top, base, merged)
        return git.differences(self.top, base, merged)

    def remove_if_spent(self, name: str) -> Holdings:
        """Removes a worktree that has nothing of its own. Gives what it has."""
        if not (holdings := self.holdings(name)):
            self.remove(name)
        return holdings

    def tidy(self, names: Iterable[str]) -> dict[str, Holdings]:
        """Removes each worktree that adds nothing to the folder and those before it. Gives the rest."""
        known = base = git.snapshot(self.top)
        kept = {}
        for name in filter(self.has, names):
            tip = self._tip(name)
            if (holdings := self._holdings(name, base, tip)) and self._holdings(name, known, tip):
                kept[name] = holdings
                with suppress(Conflict):
                    known = git.merge(self.top, known, tip)
            else:
                self.remove(name)
        return kept

    def remove(self, name: str) -> None:
        git.git(self.top, "worktree", "remove", "--force", str(self.home / name))
        git.git(self.top, "update-ref", "-d", git.ref_of(self.home / name))
        if [path.name for path in self.home.iterdir()] == [".gitignore"]:
            git.git(self.top, "update-ref", "-d", git.ref_of(self.top))
            (self.home / ".gitignore").unlink()
            with suppress(OSError):
                self.home.rmdir()
                self.home.parent.rmdir()
