import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from django.db.models import F
from django.test import Client

from designer.accounts import commands
from designer.accounts.models import Attempt
from tests.support.app import App

NEW = "purple monkey dishwasher"


def sign_in(name, password, client=None, address="127.0.0.1", **more):
    return (client or Client()).post(
        "/sign-in", {"username": name, "password": password, **more}, REMOTE_ADDR=address
    )


def test_someone_alone_meets_no_password(client, stranger):
    assert "Sign out" not in client.get("/").text
    assert 'type="password"' not in stranger.get("/").text


def test_the_owner_chooses_a_name_and_a_password(client, stranger):
    client.post("/account/", {"form": "profile", "first_name": "Sam", "username": "Sam@Example.com"})
    weak = client.post("/account/", {"form": "password", "new_password1": "short", "new_password2": "short"})
    assert (weak.status_code, "too short" in weak.text) == (422, True)
    client.post("/account/", {"form": "password", "new_password1": NEW, "new_password2": NEW})
    assert "Sign out" in client.get("/").text

    asked = stranger.get("/inbox/?a=1")
    assert (asked.status_code, 'name="next" value="/inbox/?a=1"' in asked.text) == (401, True)
    assert sign_in(" SAM@example.com", NEW, stranger, next="/inbox/").url == "/inbox/"
    assert stranger.get("/inbox/").status_code == 200
    stranger.post("/sign-out")
    assert stranger.get("/inbox/").status_code == 401


def test_a_name_that_is_taken_is_refused_in_any_case(client, colleague):
    colleague("ana")
    assert "already exists" in client.post("/account/", {"form": "profile", "username": "ANA"}).text


@pytest.mark.parametrize("target", ["https://elsewhere.test/", "//elsewhere.test/", "accounts:tokens"])
def test_signing_in_leads_only_to_this_site(colleague, target):
    colleague("ana")
    assert sign_in("ana", "ana's password", next=target).url == "/"


@pytest.mark.parametrize("name", ["ana", "nobody", "a\0b", ""])
def test_a_wrong_password_does_not_say_who_exists(colleague, name):
    colleague("ana")
    refusal = sign_in(name, "wrong")
    assert refusal.status_code == 401
    assert ("do not match" in refusal.text) == (name in ("ana", "nobody"))


def test_a_change_needs_the_old_password_and_ends_other_sessions(colleague):
    ana, elsewhere = colleague("ana"), Client()
    sign_in("ana", "ana's password", elsewhere)
    change = {"form": "password", "new_password1": NEW, "new_password2": NEW}
    assert ana.client.post("/account/", change | {"old_password": "wrong"}).status_code == 422
    assert ana.client.post("/account/", change | {"old_password": "ana's password"}).status_code == 302
    assert (ana.client.get("/").status_code, elsewhere.get("/").status_code) == (200, 401)


def test_guessing_is_stopped_for_a_while_without_locking_the_owner_out(colleague):
    colleague("ana")
    assert {sign_in("ana", "wrong").status_code for _ in range(10)} == {401}
    refusal = sign_in("ANA", "ana's password")
    assert refusal.status_code == 429
    assert 800 < int(refusal["Retry-After"]) <= 901
    assert "too many wrong passwords" in refusal.text
    assert sign_in("ana", "ana's password", address="127.0.0.2").status_code == 302
    Attempt.objects.update(made_at=F("made_at") - timedelta(minutes=15))
    assert sign_in("ana", "ana's password").status_code == 302


def test_guessing_from_many_addresses_is_stopped_too(colleague):
    colleague("ana")
    statuses = [sign_in("ana", "wrong", address=f"127.0.1.{number}").status_code for number in range(51)]
    assert statuses == [401] * 50 + [429]


def test_a_token_cannot_make_another_way_in(api):
    change = {"form": "password", "new_password1": NEW, "new_password2": NEW}
    for path, body in [
        ("/account/", change),
        ("/tokens/", {"name": "x"}),
        ("/invitations/new", {"role": "admin"}),
    ]:
        assert api.post(path, body).status_code == 403


def test_the_command_line_sets_passwords_and_makes_admins(user, colleague, monkeypatch):
    monkeypatch.setattr(commands, "open_data", lambda data: None)
    ana, run = colleague("ana"), CliRunner().invoke
    assert "too common" in str(run(commands.password, ["ana"], input="password123\n" * 2).exception)
    assert "Nobody signs in" in str(run(commands.password, ["bob"]).exception)
    assert run(commands.password, ["Ana"], input=f"{NEW}\n" * 2).exit_code == 0
    assert ana.client.get("/").status_code == 401
    assert sign_in("ana", NEW).status_code == 302

    assert "needs an admin" in str(run(commands.admin, [user.username, "--remove"]).exception)
    run(commands.admin, ["ana"])
    ana.user.refresh_from_db()
    assert ana.user.is_superuser


def test_a_team_server_logs_no_sign_in_link_once_its_owner_has_a_password(tmp_path):
    app = App(tmp_path, env={"CALLSHEET_URL": "http://localhost"})
    callsheet = [sys.executable, "-m", "designer"]

    def greeting():
        serve = [*callsheet, "serve", "--no-browser", "--port", "0"]
        with subprocess.Popen(serve, env=app.env, stdout=subprocess.PIPE, text=True) as server:
            try:
                return next(line for line in server.stdout if line.startswith("Sign in"))
            finally:
                server.kill()

    assert "/sign-in/" in greeting()
    # In a session of its own, so that it asks on standard input and not on the terminal.
    typed = {"input": f"{NEW}\n{NEW}\n", "text": True, "start_new_session": True}
    subprocess.run([*callsheet, "password"], env=app.env, check=True, capture_output=True, **typed)
    assert greeting() == "Sign in with your password, or get a link from `callsheet link`.\n"


def test_the_deployment_check_is_clean_with_https(tmp_path):
    settings = {"CALLSHEET_URL": "https://callsheet.example.com", "CALLSHEET_DATA": str(tmp_path)}
    done = subprocess.run(
        [
            sys.executable,
            Path(__file__).parents[2] / "manage.py",
            "check",
            "--deploy",
            "--fail-level=WARNING",
        ],
        env=os.environ | settings | {"DJANGO_SETTINGS_MODULE": "designer.settings"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "no issues" in done.stdout
