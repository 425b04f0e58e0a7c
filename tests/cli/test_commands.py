import json
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from orchestration.assets import folder
from orchestration.cli import cli
from tests.support.running import constant, flow
from tests.support.scripted import Hold, ScriptedServer, call, error, say

TRIAGE = folder("fixtures") / "workflows" / "support-triage.yaml"
CALLSHEET = [sys.executable, "-c", "from designer.cli import main; main()"]


@pytest.fixture(autouse=True)
def empty_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLSHEET_DATA", str(tmp_path / "data"))
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_BASE_URL"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def saved(tmp_path):
    def save(nodes, name="workflow.yaml"):
        flow(nodes).save(tmp_path / name)
        return tmp_path / name

    return save


def callsheet(*arguments, typed=None):
    return CliRunner().invoke(
        cli, [str(argument) for argument in arguments], input=typed, catch_exceptions=False
    )


def at(server):
    return ["--base-url", server.url, "--model", "scripted"]


def test_validate_prints_the_node_count_and_warnings(saved):
    done = callsheet("validate", saved({"a": {}, "b": {}}))
    assert (done.exit_code, done.stdout) == (
        0,
        "workflow.yaml is valid: 2 nodes.\nWarning: b: No arrow leads here from Start, so it never runs.\n",
    )


@pytest.mark.parametrize("command", ["validate", "run"])
def test_bad_input_is_one_line_and_status_2(saved, command):
    done = callsheet(command, saved({"a": {"then": "nobody"}}))
    assert (done.exit_code, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert "“nobody”, which does not exist" in done.stderr


def test_with_no_model_the_message_names_the_node_and_the_remedy():
    done = callsheet("run", TRIAGE, "--input", "x")
    assert done.exit_code == 2 and "Triage" in done.stderr and "rehearse" in done.stderr


def test_run_prints_only_the_answer_to_standard_output():
    with ScriptedServer([call("transfer_to_billing"), "Refunded."]) as server:
        done = callsheet("run", TRIAGE, "--input", "Money", "--var", "customer=a=b", *at(server))
    assert (done.exit_code, done.stdout) == (0, "Refunded.\n")
    assert "Triage hands off to Billing" in done.stderr and "what a=b needs" in server.requests[0].system


def test_json_has_the_whole_run():
    with ScriptedServer([call("transfer_to_billing"), "Refunded."]) as server:
        run = json.loads(callsheet("run", TRIAGE, "--input", "Money", "--json", *at(server)).stdout)
    assert run == {
        "status": "finished",
        "output": "Refunded.",
        "answered_by": "billing",
        "path": ["triage", "billing"],
        "outputs": {"triage": "Refunded.", "billing": "Refunded."},
        "usage": {
            "model_calls": 2,
            "input_tokens": server.input_tokens,
            "output_tokens": server.output_tokens,
            "cost": None,
        },
        "error": None,
    }


def test_a_failed_run_has_status_1_and_resumes_even_without_a_log(saved, tmp_path):
    file = saved({"a": {"then": "b"}, "b": {}})
    with ScriptedServer(["A", error(400), "B"]) as server:
        failed = callsheet("run", file, "--input", "x", *at(server))
        assert (failed.exit_code, failed.stdout) == (1, "")
        assert callsheet("run", file, "--resume", *at(server)).stdout == "B\n"
    assert not list((tmp_path / "data").rglob("*.jsonl"))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_without_repeating_finished_calls(saved, tmp_path, ending):
    hold = Hold()
    with ScriptedServer(["A", say("never").held(hold), "B"]) as server:
        arguments = ["run", saved({"a": {"then": "b"}, "b": {}}), "--log", tmp_path / "log", *at(server)]
        # A shell's background job, as this suite may be, passes on that Ctrl+C is ignored.
        hearing = {
            "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            "stderr": subprocess.PIPE,
        }
        with subprocess.Popen([*CALLSHEET, *arguments, "--input", "x"], **hearing) as process:
            hold.wait()
            process.send_signal(ending)
            assert b"Traceback" not in process.communicate()[1]
        assert callsheet(*arguments, "--resume").stdout == "B\n"


def test_a_person_answers_in_the_terminal_or_the_run_waits(saved):
    file = saved({"draft": constant("hi", then="ok"), "ok": {"kind": "person", "ask": "Send?"}})
    waiting = callsheet("run", file, "--json")
    assert (waiting.exit_code, json.loads(waiting.stdout)["status"]) == (1, "waiting")
    assert callsheet("run", file, "--resume", typed="e\nhello\n").stdout == "hello\n"


def test_programs_need_allowing_and_a_rehearsal_starts_none(saved, tmp_path):
    file = saved({"touch": {"kind": "program", "command": ["touch", "made"]}})
    assert "--allow-programs" in callsheet("run", file).stderr
    assert callsheet("run", file, "--rehearse").exit_code == 0
    assert not (tmp_path / "made").exists()
    assert callsheet("run", file, "--allow-programs").exit_code == 0
    assert (tmp_path / "made").exists()


def test_chat_streams_and_stays_with_the_agent():
    script = [
        call("transfer_to_tech"),
        call("call_researcher", input="x"),
        "private",
        say("Restart it.").chunked(3),
        "Good.\x1b[2J",
    ]
    with ScriptedServer(script) as server:
        done = callsheet("chat", TRIAGE, *at(server), typed="It crashes\nThanks\n")
    assert done.stdout == "Tech support: Restart it.\nTech support: Good.[2J\n"


def test_an_exported_script_runs_like_the_command(saved):
    with ScriptedServer(["Hello."]) as server:
        done = subprocess.run(
            [sys.executable, saved({"a": {}}, "team.py"), "Hi", *at(server)], capture_output=True, text=True
        )
    assert (done.returncode, done.stdout, server.requests[0].last) == (0, "Hello.\n", "Hi")


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["validate"], ["run", "--rehearse"], ["view"], ["export", "--to", "python"]],
    ids=str,
)
def test_commands_that_need_no_server_import_neither_django_nor_litellm(arguments):
    done = subprocess.run(
        [CALLSHEET[0], "-X", "importtime", *CALLSHEET[1:], *arguments, TRIAGE], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "click" in imported
    assert not imported & {"django", "litellm", "celery"}
    assert "pydantic" not in imported or arguments != ["--help"]
