"""Snapshots of a git working folder, taken and restored without touching its index, HEAD or branches."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestration.errors import Failure

from .processes import minimal_environment

_SETTINGS = (
    "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
    "-c", "core.quotePath=true", "-c", "user.name=Callsheet", "-c", "user.email=callsheet@localhost",
)  # fmt: skip
# A file that a raw diff lists as deleted, up to its name: the mode and the object that it had.
_ABSENT = re.compile(r"^:(\d+) 0+ (\w+) 0+ D", re.MULTILINE)


class Conflict(Failure):
    def __init__(self, files: list[str]) -> None:
        super().__init__(f"Both sides changed {listed(files)}.")
        self.files = files


def listed(files: list[str], most: int = 10) -> str:
    more = f" and {len(files) - most:,} more" if len(files) > most else ""
    return ", ".join(files[:most]) + more


def attempt(
    folder: Path, *arguments: str, index: Path | None = None, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    env = minimal_environment() | ({"GIT_INDEX_FILE": str(index)} if index else {})
    return subprocess.run(
        ["git", "-C", str(folder), *_SETTINGS, *arguments],
        env=env,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def git(folder: Path, *arguments: str, index: Path | None = None, stdin: str = "") -> str:
    done = attempt(folder, *arguments, index=index, stdin=stdin)
    if done.returncode:
        raise Failure(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
    return done.stdout.rstrip("\n")


def names(folder: Path, command: str, *arguments: str, index: Path | None = None) -> list[str]:
    return [name for name in git(folder, command, "-z", *arguments, index=index).split("\0") if name]


def resolve(folder: Path, name: str) -> str:
    """The object that `name` stands for, or nothing."""
    return attempt(folder, "rev-parse", "--quiet", "--verify", name).stdout.strip()


def ancestor(folder: Path, ours: str, theirs: str) -> str:
    """The last commit that both have, or nothing."""
    return attempt(folder, "merge-base", ours, theirs).stdout.strip()


def ref_of(folder: Path) -> str:
    """Each folder's snapshots form a history, so that a merge knows what both sides started from."""
    return f"refs/callsheet/{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}"


@contextmanager
def _index_of_everything(folder: Path, including: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="callsheet-") as scratch:
        index = Path(scratch, "index")
        real = folder / git(folder, "rev-parse", "--git-path", "index")
        if real.exists():
            shutil.copy2(real, index)
        if including:
            absent = git(folder, "diff-index", "--cached", "--diff-filter=D", including, "--", index=index)
            if entries := _ABSENT.sub(r"\1 \2", absent):
                git(folder, "update-index", "--index-info", index=index, stdin=f"{entries}\n")
        git(folder, "add", "--all", index=index)
        yield index


def snapshot(folder: Path, including: str = "") -> str:
    """A commit of all that the folder holds now. An ignored file counts only if `including` has it too."""
    with _index_of_everything(folder, including) as index:
        tree = git(folder, "write-tree", index=index)
    last = resolve(folder, ref_of(folder))
    commit = last or resolve(folder, "HEAD")
    if not commit or resolve(folder, f"{commit}^{{tree}}") != tree:
        commit = git(folder, "commit-tree", tree, "-m", "Snapshot", *(["-p", commit] if commit else []))
    if commit != last:
        git(folder, "update-ref", ref_of(folder), commit)
    return commit


def restore(folder: Path, now: str, wanted: str) -> None:
    """Changes the files that differ between two snapshots. Refuses if one was edited in between."""
    if now != wanted:
        with _index_of_everything(folder, now) as index:
            if lost := _ignored_in_the_way(folder, now, wanted, index):
                raise Conflict(lost)
            git(folder, "read-tree", "-m", "-u", now, wanted, index=index)
        git(folder, "update-ref", ref_of(folder), wanted)


def _ignored_in_the_way(folder: Path, now: str, wanted: str, index: Path) -> list[str]:
    """Git deletes ignored files without a word, to make room for a new file or folder."""
    taken = {
        str(path)
        for name in names(folder, "diff-tree", "-r", "--name-only", "--diff-filter=A", now, wanted)
        for path in [Path(name), *(above for above in Path(name).parents if not _is_folder(folder / above))]
        if os.path.lexists(folder / path)
    }
    return [
        path
        for path in sorted(taken)
        if names(folder, "ls-files", "--others", f":(literal){path}", index=index)
    ]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def merge(folder: Path, ours: str, theirs: str) -> str:
    common = ours if ours == theirs else ancestor(folder, ours, theirs)
    if common in (ours, theirs):
        return theirs if common == ours else ours
    done = attempt(folder, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    tree, *conflicts = done.stdout.rstrip("\0").split("\0")
    if done.returncode == 1 and tree:
        raise Conflict(conflicts)
    if done.returncode:
        raise Failure(f"Changes could not be combined, which needs git 2.38 or newer: {done.stderr.strip()}")
    return git(folder, "commit-tree", tree, "-m", "Merge", "-p", ours, "-p", theirs)


def differences(folder: Path, before: str, after: str) -> list[str]:
    return [] if before == after else names(folder, "diff-tree", "-r", "--name-only", before, after)
