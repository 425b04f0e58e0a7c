import subprocess
import sys

from tests.support.app import App
from tests.support.scripted import Hold, ScriptedServer, say
from tests.support.stacks import SERVICES
from tests.support.teams import approval, chain, reaches, start, upload


def test_runs_outlive_a_killed_and_a_stopped_server_and_repeat_no_finished_call(tmp_path):
    killed, stopped = Hold(), Hold()
    script = {
        "are a.": ["one"],
        "are b.": [say("lost").held(killed), "two"],
        "are c.": [say("lost").held(stopped), "three"],
        "are slow": [say("lost").held(stopped)] * 8 + ["Done"] * 8,
        "are writer": ["Draft"],
        "are sender": ["Sent"],
    }
    # With so long a lease, only the restart itself can set the run going again. That holds on SQLite alone.
    env = {} if SERVICES else {"CALLSHEET_LEASE_SECONDS": "600"}
    with ScriptedServer(script) as model, App(tmp_path, env=env) as app:
        waiting = start(app, upload(app, approval(), model), wait=True)
        run = start(app, upload(app, chain("a", "b", "c"), model))
        killed.wait()
        app.kill()
        app.start()
        stopped.wait(60)
        slow = upload(app, chain("slow"), model)
        crowd = [start(app, slow) for _ in range(8)]
        model.wait_until(lambda: model.calls == 5 + 8)
        app.stop()
        assert app.process.returncode == 0
        app.start()
        assert reaches(app, run, "finished")["outputs"] == {"a": "one", "b": "two", "c": "three"}
        assert app.api(f"/runs/{waiting['id']}/answer", {"wait": True})["output"] == "Sent"
        assert {reaches(app, other, "finished", "failed")["output"] for other in crowd} == {"Done"}
    assert model.calls == 7 + 2 * 8
    assert "Traceback" not in app.log


def test_a_port_in_use_is_one_line_with_a_remedy(app):
    result = app.attempt("serve", "--port", str(app.port), "--no-browser")
    assert result.returncode == 2
    assert "Choose another --port" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_malformed_setting_is_named_at_start(app):
    result = app.attempt("token", CALLSHEET_LEASE_SECONDS="soon")
    assert (result.returncode, result.stdout) == (2, "")
    assert "CALLSHEET_LEASE_SECONDS must be a whole number" in result.stderr


def test_a_separate_worker_needs_a_broker(app):
    assert "set CELERY_BROKER_URL" in app.attempt("worker", CELERY_BROKER_URL="").stderr


def test_commands_that_need_no_server_do_not_import_django():
    code = (
        "import sys; from designer.cli import main\n"
        "for arguments in (['--help'], ['validate', 'fixtures/workflows/support-triage.yaml']):\n"
        "    main(arguments, standalone_mode=False)\n"
        "assert not {'django', 'celery'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
