import shutil

import pytest
from click.testing import CliRunner

from orchestration.cli.worktrees import worktrees
from orchestration.errors import Failure
from orchestration.tools.git import Conflict
from orchestration.tools.worktrees import Repository
from tests.tools.helpers import git, repository_with

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def top(tmp_path):
    return repository_with(tmp_path, {"a.txt": LINES, "old.txt": "old", ".gitignore": "*.pdf\n__pycache__\n"})


@pytest.fixture
def repository(top):
    return Repository.around(top)


def edit(file, old, new):
    file.write_text(file.read_text().replace(f"{old}\n", f"{new}\n"))


def test_a_worktree_starts_from_uncommitted_work_and_leaves_no_trace(top, repository):
    edit(top / "a.txt", "line 1", "staged")
    git(top, "add", "a.txt")
    (top / "new é.txt").write_text("untracked")
    (top / "old.txt").unlink()

    def everything():
        return [
            git(top, *command.split()) for command in ("status --porcelain", "for-each-ref", "worktree list")
        ]

    before = everything()
    folder = repository.open("one")
    assert "staged" in (folder / "a.txt").read_text()
    assert (folder / "new é.txt").exists() and not (folder / "old.txt").exists()
    assert everything()[0] == before[0]
    assert not repository.remove_if_spent("one")
    assert everything() == before
    assert not (top / ".callsheet").exists()


def test_changes_come_back_beside_the_users_own_and_are_not_staged(top, repository):
    edit(top / "a.txt", "line 1", "before")
    folder = repository.open("one")
    edit(folder / "a.txt", "before", "by the step")
    (folder / "old.txt").unlink()
    git(folder, "commit", "-qam", "The step commits")
    (folder / "tool").write_bytes(b"\0\1")
    (folder / "tool").chmod(0o755)
    edit(top / "a.txt", "line 18", "meanwhile")
    assert repository.apply("one") == ["a.txt", "old.txt", "tool"]
    assert (top / "a.txt").read_text() == LINES.replace("line 1\n", "by the step\n").replace(
        "line 18", "meanwhile"
    )
    assert (top / "tool").stat().st_mode & 0o100
    assert git(top, "status", "--porcelain") == " M a.txt\n D old.txt\n?? tool\n"
    assert not repository.holdings("one")


def test_a_conflict_is_named_and_changes_nothing(top, repository):
    folder = repository.open("one")
    edit(folder / "a.txt", "line 1", "the step's")
    (folder / "b.txt").write_text("fine")
    edit(top / "a.txt", "line 1", "the user's")
    with pytest.raises(Conflict) as caught:
        repository.apply("one")
    assert caught.value.files == repository.remove_if_spent("one").conflicts == ["a.txt"]
    assert "the user's" in (top / "a.txt").read_text() and not (top / "b.txt").exists()
    assert "the step's" in (repository.open("one") / "a.txt").read_text()


def test_later_worktrees_build_on_earlier_ones_through_chains_joins_and_loops(repository):
    edit(repository.open("first") / "a.txt", "line 1", "draft")
    edit(repository.open("left", ["first"]) / "a.txt", "draft", "revised")
    edit(repository.open("right", ["first"]) / "a.txt", "line 18", "other")
    joined = repository.open("join", ["first", "left", "right"]) / "a.txt"
    assert joined.read_text() == LINES.replace("line 1\n", "revised\n").replace("line 18", "other")
    edit(repository.open("first", ["first", "left", "right", "join"]) / "a.txt", "revised", "second pass")
    repository.open("join", ["first", "left", "right", "join"])
    assert "second pass" in joined.read_text()


def test_branches_that_disagree_are_named_at_the_join(repository):
    for name in ("left", "right"):
        edit(repository.open(name) / "a.txt", "line 1", name)
    with pytest.raises(Failure, match=r"changed a\.txt in different ways"):
        repository.open("join", ["left", "right"])


def test_what_git_cannot_bring_back_keeps_the_worktree_but_a_cache_does_not(repository):
    folder = repository.open("one")
    (folder / "__pycache__").mkdir()
    (folder / "__pycache__" / "a.pyc").write_text("")
    assert not repository.holdings("one")
    (folder / "report.pdf").write_text("the result")
    repository_with(folder / "cloned", {"c.txt": "c"})
    repository.apply("one")
    assert repository.remove_if_spent("one").untracked == ["report.pdf", "cloned"]
    assert (folder / "report.pdf").exists()


def test_a_subfolder_a_new_repository_and_no_repository(tmp_path):
    assert Repository.around(tmp_path) is None
    git(tmp_path, "init", "--quiet")
    (tmp_path / ".gitignore").write_text("ignored\n")
    for name in ("flows", "ignored"):
        (tmp_path / name).mkdir()
    assert Repository.around(tmp_path / "ignored") is None
    repository = Repository.around(tmp_path / "flows")
    (repository.open("one") / "made.txt").write_text("made")
    assert repository.apply("one") == ["flows/made.txt"]


def test_the_repositorys_hooks_do_not_run(top, repository):
    hook = top / ".git" / "hooks" / "post-checkout"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {top}/hooked")
    hook.chmod(0o755)
    repository.open("one")
    assert not (top / "hooked").exists()


def test_the_command_lists_applies_and_removes_without_losing_work(top, repository):
    def command(*arguments):
        result = CliRunner().invoke(worktrees, ["--workdir", str(top), *arguments])
        return result.stdout + str(result.exception or "")

    repository.open("idle")
    for name in ("good", "bad"):
        (repository.open(name) / f"{name}.txt").write_text(name)
    assert command() == "bad: changes to bad.txt\ngood: changes to good.txt\nidle: nothing new\n"
    assert "idle was removed" in command("remove")
    assert "add --discard" in command("remove", "bad")
    assert "no worktree called “..”" in command("remove", "..", "--discard")
    assert command("apply", "good") == "good: applied good.txt.\n"
    assert command("remove", "bad", "--discard") == "bad was removed.\n"
    assert (repository.names(), (top / "good.txt").exists(), (top / "bad.txt").exists()) == ([], True, False)


def test_a_repository_in_the_home_folder_is_not_copied(top, monkeypatch):
    monkeypatch.setenv("HOME", str(top))
    assert Repository.around(top) is None


@pytest.mark.parametrize("name", ["notes.txt", 'é "notes".txt'])
def test_a_file_that_a_step_tells_git_to_ignore_is_not_deleted(top, repository, name):
    (top / name).write_text("the only copy")
    (repository.open("one") / ".gitignore").write_text("*notes*\n")
    repository.open("two", ["one"])
    assert repository.apply("two") == [".gitignore"]
    assert (top / name).read_text() == "the only copy"


def test_a_step_that_does_nothing_changes_nothing_whatever_the_folder_holds(top, repository):
    (top / "staged.pdf").write_text("ignored, but added")
    git(top, "add", "--force", "staged.pdf")
    repository_with(top / "cloned", {"c.txt": "c"})
    repository.open("one")
    assert repository.apply("one") == []
    assert (top / "staged.pdf").exists()


def test_an_ignored_file_is_not_overwritten(top, repository):
    (top / "a.pdf").write_text("the user's")
    folder = repository.open("one")
    (folder / ".gitignore").write_text("")
    (folder / "a.pdf").write_text("the step's")
    with pytest.raises(Conflict, match=r"a\.pdf"):
        repository.apply("one")
    assert (top / "a.pdf").read_text() == "the user's"
    (top / "a.pdf").write_text("the step's")
    assert repository.apply("one") == [".gitignore"]


@pytest.mark.parametrize("ignored", ["data/", "*.csv"])
def test_a_link_to_an_ignored_folder_does_not_replace_that_folder(top, repository, ignored):
    (top / ".gitignore").write_text(ignored)
    (top / "data").mkdir()
    (top / "data" / "only.csv").write_text("the only copy")
    (repository.open("one") / "data").symlink_to(top / "data")
    with pytest.raises(Conflict, match="data"):
        repository.apply("one")
    assert (top / "data" / "only.csv").read_text() == "the only copy"


def test_a_new_folder_does_not_replace_an_ignored_file_but_may_join_an_ignored_one(top, repository):
    (top / "out").mkdir()
    for name in ("a.pdf", "out/b.pdf"):
        (top / name).write_text("the user's")
    folder = repository.open("one")
    (folder / "out").mkdir()
    (folder / "out" / "new.txt").write_text("new")
    assert repository.apply("one") == ["out/new.txt"]
    (folder / ".gitignore").write_text("")
    (folder / "out").rename(folder / "a.pdf")
    with pytest.raises(Conflict, match=r"a\.pdf"):
        repository.apply("one")
    assert (top / "a.pdf").read_text() == "the user's"


def test_files_made_inside_a_submodules_folder_keep_the_worktree(top, repository):
    repository_with(top / "library", {"c.txt": "c"})
    git(top, "add", "library")
    git(top, "commit", "-qm", "Add a submodule")
    made = repository.open("one") / "library" / "made.txt"
    made.write_text("the result")
    assert repository.remove_if_spent("one").untracked == ["library"]
    assert made.exists()


def test_files_folders_and_links_can_take_each_others_place(top, repository):
    for name in ("docs", "kept"):
        (top / name).mkdir()
        (top / name / "b.txt").write_text(name)
    (top / "link").symlink_to("kept")
    folder = repository.open("one")
    for name in ("link", "old.txt"):
        (folder / name).unlink()
        shutil.copytree(folder / "docs", folder / name)
    shutil.rmtree(folder / "docs")
    (folder / "docs").write_text("a file")
    repository.apply("one")
    names = ("docs", "link/b.txt", "old.txt/b.txt", "kept/b.txt")
    assert [(top / name).read_text() for name in names] == ["a file", "docs", "docs", "kept"]


def test_what_a_step_made_and_then_ignored_stays_behind(top, repository):
    (repository.open("one") / "build.log").write_text("noise")
    (repository.open("one") / ".gitignore").write_text("*.log\n")
    assert repository.apply("one") == [".gitignore"]
