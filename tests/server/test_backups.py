import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from tests.support.app import App
from tests.support.scripted import Hold, ScriptedServer, say
from tests.support.stacks import SERVICES, SQLITE
from tests.support.teams import approval, chain, start, upload

KEY = "sk-kept-in-the-backup"
FROM_THE_FUTURE = (
    "INSERT INTO django_migrations (app, name, applied) VALUES ('runs', '9999_later', '2099-01-01')"
)


class Original:
    """A server on SQLite with a finished, a waiting and a working run, and backups made while it ran."""

    def __init__(self, folder, model):
        self.model, self.plain, self.keyed = model, folder / "plain.zip", folder / "keyed.zip"
        hold = Hold()
        model.play({"are slow": say("Late").held(hold), "": "Naïve \0 日本語"})
        with App(folder / "data", stack=SQLITE) as self.app:
            self.workflow = upload(self.app, approval(), model, api_key=KEY)
            self.waiting = start(self.app, self.workflow, wait=True)
            self.finished = start(self.app, upload(self.app, chain("a"), model, api_key=KEY), wait=True)
            self.working = start(self.app, upload(self.app, chain("slow"), model, api_key=KEY))
            hold.wait()
            self.app.command("backup", self.plain)
            self.app.command("backup", self.keyed, "--with-key")
            self.seen = self.seen_on(self.app)
            self.app.kill()

    def seen_on(self, app):
        app._token = self.app.token
        runs = [
            f"/runs/{run['id']}{part}" for run in (self.waiting, self.finished) for part in ("", "/events")
        ]
        answers = [app.api(path) for path in ["/workflows", "/connections", "/questions", *runs]]
        return json.dumps(answers).replace(app.url, "")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with ScriptedServer(key=KEY) as model:
        yield Original(tmp_path_factory.mktemp("original"), model)


def refusal(app, *arguments, **env):
    done = app.attempt(*arguments, **env)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    return done.stderr


def test_a_backup_comes_back_whole_and_repeats_nothing_by_itself(original, tmp_path):
    """Under make test-services, this is the move from SQLite to PostgreSQL."""
    app = App(tmp_path)
    app.command("restore", original.keyed)
    with app:
        assert original.seen_on(app) == original.seen
        interrupted = app.api(f"/runs/{original.working['id']}")
        assert (interrupted["status"], "when the backup was made" in interrupted["error"]) == (
            "stopped",
            True,
        )
        assert app.api(f"/runs/{original.waiting['id']}/answer", {"wait": True})["status"] == "finished"
        upload(app, chain("a", "b"))
        assert "Stop it first" in refusal(app, "restore", original.keyed, "--replace")


def test_a_backup_is_private_and_holds_no_key_unless_asked(original):
    secret_key = (original.app.data / "secret.key").read_bytes()
    with zipfile.ZipFile(original.plain) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert (KEY.encode() in content, secret_key in content) == (False, False)
    assert original.keyed.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_backup_of_a_restored_server_fits_sqlite_again(original, tmp_path):
    between, back = App(tmp_path / "between"), App(tmp_path / "back", stack=SQLITE)
    between.command("restore", original.keyed)
    between.command("backup", tmp_path / "again.zip", "--with-key")
    back.command("restore", tmp_path / "again.zip")
    with back:
        assert original.seen_on(back) == original.seen


@pytest.mark.slow
def test_a_backup_needs_its_key_or_leave_to_go_without(original, tmp_path):
    app, keyless = App(tmp_path / "keyed"), App(tmp_path / "keyless")
    assert "Copy the old secret.key" in refusal(app, "restore", original.plain)
    assert "Set CALLSHEET_SECRET_KEY" in refusal(app, "restore", original.keyed, CALLSHEET_SECRET_KEY="other")
    shutil.copy(original.app.data / "secret.key", app.data)
    app.command("restore", original.plain)
    keyless.command("restore", original.plain, "--without-key")
    with app, keyless:
        assert original.seen_on(app) == original.seen
        assert {connection["has_key"] for connection in keyless.api("/connections")} == {False}


@pytest.mark.slow
def test_restoring_never_destroys_what_is_there(original, tmp_path):
    with App(tmp_path) as app:
        own = upload(app, chain("a"))
    assert "already holds data" in refusal(app, "restore", original.keyed)
    if SERVICES:
        assert "a new, empty one" in refusal(app, "restore", original.keyed, "--replace")
        before = app
    else:
        own_key = (tmp_path / "secret.key").read_text()
        before = App(app.command("restore", original.keyed, "--replace").rpartition(" is in ")[2].rstrip("."))
        assert (before.data / "secret.key").read_text() == own_key
    with before:
        assert [workflow["id"] for workflow in before.api("/workflows")["items"]] == [own]


@pytest.mark.slow
def test_a_damaged_database_can_be_replaced(original, tmp_path):
    app = App(tmp_path, stack=SQLITE)
    (tmp_path / "callsheet.sqlite3").write_text("Not a database any more. " * 100)
    assert "cannot be used" in refusal(app, "token")
    app.command("restore", original.keyed, "--replace")
    assert app.token


def changed(backup, folder, *, manifest=(), statement="SELECT 1"):
    with zipfile.ZipFile(backup) as archive:
        archive.extractall(folder)
    with closing(sqlite3.connect(folder / "callsheet.sqlite3", isolation_level=None)) as database:
        database.execute(statement)
    path = folder / "backup.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | dict(manifest)))
    return shutil.make_archive(folder, "zip", folder)


@pytest.mark.slow
def test_what_cannot_be_restored_is_refused_and_leaves_room_for_what_can(original, tmp_path):
    app, cut = App(tmp_path / "data"), tmp_path / "cut.zip"
    cut.write_bytes(original.keyed.read_bytes()[:-200])
    for backup, reason in [
        (cut, "damaged"),
        (changed(original.keyed, tmp_path / "a", statement="DROP TABLE django_migrations"), "damaged"),
        (changed(original.keyed, tmp_path / "b", manifest={"format": 2}), "newer Callsheet"),
        (changed(original.keyed, tmp_path / "c", statement=FROM_THE_FUTURE), "newer Callsheet"),
    ]:
        assert reason in refusal(app, "restore", backup)
    app.command("restore", original.keyed)


@pytest.mark.slow
def test_a_backup_overwrites_nothing_and_is_never_of_nothing(original, tmp_path):
    assert "already exists" in refusal(original.app, "backup", original.plain)
    assert "Cannot write" in refusal(original.app, "backup", tmp_path / "missing" / "backup.zip")
    assert "is empty" in refusal(App(tmp_path / "unused"), "backup", tmp_path / "backup.zip")


@pytest.mark.slow
def test_an_older_database_is_backed_up_before_it_is_migrated_and_that_backup_restores(original, tmp_path):
    app = App(shutil.copytree(original.app.data, tmp_path / "data"), stack=SQLITE)
    with closing(sqlite3.connect(app.data / "callsheet.sqlite3")) as database:
        database.executescript(
            "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'"
        )
    app.command("token")
    [backup] = app.data.glob("backups/before-upgrade-*.zip")
    with (
        zipfile.ZipFile(backup) as archive,
        closing(sqlite3.connect(archive.extract("callsheet.sqlite3", tmp_path))) as old,
    ):
        assert not old.execute("SELECT * FROM django_migrations WHERE app = 'sessions'").fetchall()
    assert not list(original.app.data.glob("backups/*"))
    restored = App(tmp_path / "restored", env={"CALLSHEET_SECRET_KEY": (app.data / "secret.key").read_text()})
    restored.command("restore", backup)
    with restored:
        assert original.seen_on(restored) == original.seen


def test_a_database_from_a_newer_version_is_refused(db):
    from django.db import connection

    from designer.database import bring_up_to_date
    from orchestration.errors import BadInput

    connection.cursor().execute(FROM_THE_FUTURE)
    with pytest.raises(BadInput, match="is from a newer Callsheet"):
        bring_up_to_date()
