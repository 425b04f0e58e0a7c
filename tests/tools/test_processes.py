import asyncio
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from orchestration.spec import Limits
from orchestration.tools import processes, programs
from orchestration.tools.commands import program_command
from orchestration.tools.host import Host, Secret, allow, programs_of
from orchestration.tools.programs import Invocation
from tests.tools.helpers import failure_of, have_ended, is_alive, pids_in, renderer, wait_for, workflow_of


def running(host=None, files=None, values=None, **settings):
    workflow = workflow_of({"step": {"kind": "program", **settings}}, files=files or {})
    command = program_command(workflow, "step", workflow.nodes["step"])
    return programs.run(Invocation.of(command, renderer(**values or {})), host or Host(allows_program=allow))


SCRIPTS = {
    "a.py": "import sys; print(sys.argv[1])",
    "a.sh": 'text="$1"\r\necho "$text"\r\n',
    "a.js": "console.log(process.argv[2])",
    "a.mjs": "import {argv} from 'node:process'; console.log(argv[2])",
    "a.ts": "const text: string = process.argv[2]; console.log(text)",
    "bin/tool": '#!/bin/sh\necho "$1"',
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_that_travels_with_the_workflow_gets_its_argument_as_text(script):
    runner = {"a.js": "node", "a.mjs": "node", "a.ts": "tsx"}.get(script)
    if runner and not shutil.which(runner):
        pytest.skip(f"{runner} is not installed")
    text = "two words; $(echo no) `echo no` * 'é' {{ x }}"
    assert wait_for(running(files=SCRIPTS, values={"x": text}, script=script, args=["{{ x }}"])) == text


def test_a_script_in_the_folder_comes_first_and_runs_there(tmp_path):
    (tmp_path / "a.sh").write_text("pwd")
    assert wait_for(running(Host(tmp_path, allow), files={"a.sh": "echo packed"}, script="a.sh")) == str(
        tmp_path
    )


def test_a_program_gets_a_minimal_environment_and_its_secret_stays_hidden(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the server's")
    host = Host(allows_program=allow, secrets={"KEY": Secret("hunter2")})
    env = {"NAME": "{{ x }}", "TOKEN": "{{ secrets.KEY }}"}
    printed = wait_for(running(host, values={"x": "{{ secrets.KEY }}"}, command="env", env=env))
    seen = dict(line.split("=", 1) for line in printed.splitlines())
    assert seen.keys() <= {*processes.INHERITED, "NAME", "TOKEN"}
    assert (seen["NAME"], seen["TOKEN"]) == ("{{ secrets.KEY }}", "[secret KEY]")
    failing = running(host, command=["sh", "-c", "echo $TOKEN ${#TOKEN} >&2; exit 3"], env=env)
    assert failure_of(failing) == "“sh” ended with status 3: [secret KEY] 7"


def test_long_input_passes_through_and_may_be_ignored():
    text = "é" * 500_000
    assert wait_for(running(command="cat", stdin=text)) == text
    assert wait_for(running(command="echo done", stdin=text)) == "done"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": "callsheet-absent"}, "“callsheet-absent” is not installed on this computer"),
        ({"script": "plain"}, "not marked as executable"),
        ({"command": ["sh", "-c", "echo 2 tests failed; exit 1"]}, "ended with status 1: 2 tests failed"),
        ({"command": ["sh", "-c", "kill -9 $$"]}, "was ended by signal 9"),
        ({"command": "yes"}, "printed more than 10 MB"),
        ({"command": ["echo", "a\0b"]}, "null character"),
        ({"command": ["echo", "a" * 3_000_000]}, "give long text as its input"),
    ],
)
def test_a_program_that_fails_says_why(tmp_path, settings, message):
    (tmp_path / "plain").write_text("text")
    assert message in failure_of(running(Host(tmp_path, allow), **settings))


def test_a_program_that_fails_at_once_is_still_heard():
    messages = {failure_of(running(command=["sh", "-c", "echo bad >&2; exit 3"])) for _ in range(20)}
    assert messages == {"“sh” ended with status 3: bad"}


def test_a_child_that_left_the_group_cannot_hold_a_finished_step_open():
    code = "import subprocess; print(subprocess.Popen(['sleep', '1000'], start_new_session=True).pid)"
    child = int(wait_for(running(command=[sys.executable, "-c", code])))
    was_still_there = is_alive(child)
    os.kill(child, signal.SIGKILL)
    assert was_still_there


def test_only_the_end_of_a_long_complaint_is_kept():
    code = "import sys; sys.exit('x' * 3_000_000 + ' the cause')"
    message = failure_of(running(command=[sys.executable, "-c", code]))
    assert message.endswith("the cause")
    assert len(message) < 2_200


def test_a_script_that_changed_after_it_was_allowed_does_not_run(tmp_path):
    (tmp_path / "a.sh").write_text("echo allowed")
    [allowed] = programs_of(workflow_of({"step": {"kind": "program", "script": "a.sh"}}), tmp_path)
    host = Host(tmp_path, lambda program: program.fingerprint == allowed.fingerprint)
    assert wait_for(running(host, script="a.sh")) == "allowed"
    (tmp_path / "a.sh").write_text("touch ran")
    assert "has changed since" in failure_of(running(host, script="a.sh"))
    assert not (tmp_path / "ran").exists()


def test_cancelling_ends_children_that_ignore_the_signal_or_left_the_group(tmp_path):
    code = (
        "import os, signal, subprocess, time\n"
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "children = [subprocess.Popen(['sleep', '100'], start_new_session=own) for own in (False, True)]\n"
        "print(os.getpid(), *(each.pid for each in children), file=open('pids', 'w'), flush=True)\n"
        "time.sleep(100)"
    )

    async def scenario():
        task = asyncio.create_task(running(Host(tmp_path, allow), command=[sys.executable, "-c", code]))
        pids = await pids_in(tmp_path / "pids")
        task.cancel()
        await asyncio.wait([task])
        return pids

    assert have_ended(wait_for(scenario()))


def test_a_child_left_behind_neither_holds_up_the_step_nor_outlives_it():
    assert have_ended([int(wait_for(running(command=["sh", "-c", "sleep 1000 & echo $!"])))])


def test_memory_thresholds_are_measured_against_this_computer():
    assert processes.memory_shortage(Limits(memory_percent=100, free_memory_mb=1)) is None
    assert "0.001% of" in processes.memory_shortage(Limits(memory_percent=0.001))
    assert "is free" in processes.memory_shortage(Limits(free_memory_mb=10**9))


def test_a_program_and_its_children_end_when_callsheet_is_killed_outright(tmp_path):
    (tmp_path / "flow.yaml").write_text("nodes: {slow: {kind: program, script: slow.sh}}")
    # Input arrives only once the start is complete.
    (tmp_path / "slow.sh").write_text("cat; sleep 60 & echo $$ $! > pids; wait")
    command = [Path(sys.executable).with_name("callsheet"), "run", "flow.yaml", "--allow-programs"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) as callsheet:
        try:
            pids = asyncio.run(pids_in(tmp_path / "pids"))
        finally:
            callsheet.kill()
    assert have_ended(pids)


def test_a_finished_program_leaves_no_process_behind():
    before = set(psutil.Process().children())
    wait_for(running(command="true"))
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("stream", [1, 2])
def test_a_complaint_is_not_cut_in_the_middle_of_a_secret(stream):
    host = Host(allows_program=allow, secrets={"KEY": Secret("hunter2" * 400)})
    command = ["sh", "-c", f"echo $TOKEN expired >&{stream}; exit 3"]
    failing = running(host, command=command, env={"TOKEN": "{{ secrets.KEY }}"})
    assert failure_of(failing) == "“sh” ended with status 3: [secret KEY] expired"
