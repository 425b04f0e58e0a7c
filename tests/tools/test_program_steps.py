import json
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from orchestration.errors import BadInput
from orchestration.tools.host import Host, Secret, allow
from orchestration.tools.worktrees import Repository
from tests.support.scripted import ScriptedServer, call, say
from tests.tools.helpers import Trial, git, have_ended, repository_with


def sh(code, *args, **settings):
    return {"kind": "program", "command": ["sh", "-c", code, "sh"], "args": list(args), **settings}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path, allow, secrets={"KEY": Secret("hunter2")})


@pytest.fixture
def top(tmp_path):
    return repository_with(tmp_path, {"a.txt": "start\n"})


def test_programs_pass_their_output_along_and_keep_secrets_out_of_the_journal(host):
    nodes = {
        "first": sh('echo "$1 $TOKEN"', "{{ input }}", env={"TOKEN": "{{ secrets.KEY }}"}, then="second"),
        "second": {"kind": "program", "command": "tr a-z A-Z", "stdin": "{{ first }}"},
    }
    trial = Trial(nodes, host=host, text="a; b")
    assert trial.output() == "A; B [SECRET KEY]"
    assert "hunter2" not in json.dumps(trial.events)


def test_a_program_that_is_not_allowed_is_refused_before_the_run_and_a_rehearsal_runs_none(tmp_path):
    nodes = {"step": sh("touch ran", gate={"script": "score.sh"}, required_files="ran")}
    settings = {"host": Host(tmp_path), "files": {"score.sh": "touch scored; echo 1"}}
    with pytest.raises(BadInput, match="--allow-programs"):
        Trial(nodes, **settings).run()
    assert "Rehearsal" in Trial(nodes, rehearsal=True, **settings).output()
    assert list(tmp_path.iterdir()) == []


def test_an_agent_calls_a_program_and_hears_of_its_error(host):
    nodes = {
        "helper": {"instructions": "Count.", "calls": ["count", "shout"]},
        "count": sh('seq "$1"', "{{ up_to }}", parameters=[{"name": "up_to"}]),
        "shout": {"kind": "program", "command": "tr a-z A-Z", "stdin": "{{ input }}"},
    }
    script = [
        call("call_count", up_to="many"),
        call("call_count", up_to="2") + call("call_shout", input="hi"),
        say("Done"),
    ]
    with ScriptedServer(script) as server:
        assert Trial(nodes, host=host, models=server.models(default_model="m")).output() == "Done"
    error, *results = server.requests[-1].results
    assert "ended with status 1" in error and "many" in error
    assert results == ["1\n2", "HI"]


def test_resume_repeats_only_the_program_that_failed(host, tmp_path):
    trial = Trial({"first": sh("echo x >> count", then="second"), "second": sh("cat needed")}, host=host)
    assert trial.run()["status"] == "failed"
    (tmp_path / "needed").write_text("found")
    assert trial.output(resumed_by="person") == "found"
    assert (tmp_path / "count").read_text() == "x\n"


def test_a_program_that_a_crash_cut_off_asks_before_it_runs_again(host, tmp_path):
    trial = Trial({"step": sh("echo x >> count")}, host=host)
    trial.run()
    trial.crash_during("program")
    assert trial.run()["status"] == "waiting"
    assert (tmp_path / "count").read_text() == "x\n"
    trial.output(**trial.answer(approved=True))
    assert (tmp_path / "count").read_text() == "x\nx\n"


def test_a_rerun_reuses_a_scripts_output_until_the_script_changes(host, tmp_path):
    nodes = {"step": {"kind": "program", "script": "a.sh"}}
    (tmp_path / "a.sh").write_text("echo $$")
    first = Trial(nodes, host=host)
    assert first.output() == Trial(nodes, host=host).output(reuse=first.events)
    (tmp_path / "a.sh").write_text("echo new")
    assert Trial(nodes, host=host).output(reuse=first.events) == "new"


HANGS = "sleep 100 & echo $$ $! > pids; wait"


def test_stop_ends_the_process_group_and_starts_nothing_more(host, tmp_path):
    trial = Trial({"slow": sh(HANGS, then="after"), "after": sh("touch after")}, host=host)
    assert have_ended(trial.stopped_at(tmp_path / "pids"))
    assert not (tmp_path / "after").exists()


def test_a_timeout_ends_the_process_group(host, tmp_path):
    assert "timeout of 1 seconds" in Trial({"slow": sh(HANGS, timeout=1)}, host=host).run()["error"]
    assert have_ended(list(map(int, (tmp_path / "pids").read_text().split())))


def test_a_program_waits_until_there_is_memory(host, monkeypatch):
    readings = [10, 95, 95]
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(percent=readings.pop()))
    trial = Trial({"step": sh("echo ran")}, host=host, limits={"memory_percent": 90})
    assert (trial.output(), readings) == ("ran", [])
    assert "more than 90% of this computer's memory" in trial.notices()


def test_without_a_folder_a_runs_steps_share_one_that_outlasts_a_wait():
    nodes = {
        "make": sh("echo made > out/a.txt", required_files="out/a.txt", then="check"),
        "check": {"kind": "person", "ask": "Go on?", "then": "read"},
        "read": sh("cat out/a.txt"),
    }
    trial = Trial(nodes)
    assert trial.run()["status"] == "waiting"
    assert trial.output(**trial.answer(approved=True)) == "made"
    assert "The files that this run made are in" in trial.notices()
    assert not Path(Trial({"step": sh("pwd")}).output()).exists()


def test_a_scoring_script_checks_the_steps_own_files_which_last_across_retries(top, host):
    score = (
        'test "$(cat)" = "$(wc -l < a.txt)" && test "$NODE_ID $ATTEMPT_NUMBER" = "grow 2" && echo 1 || echo 0'
    )
    nodes = {"grow": sh("echo more >> a.txt; wc -l < a.txt", gate={"script": "score.sh"})}
    trial = Trial(nodes, host=host, files={"score.sh": score})
    assert trial.output().strip() == "3"
    assert [event["passed"] for event in trial.of_type("gate")] == [False, True]
    assert (top / "a.txt").read_text() == "start\n"
    [name] = Repository.around(top).names()
    assert f"callsheet worktrees apply {name}" in trial.notices()


def test_a_broken_scoring_script_is_an_error_and_not_a_zero(host):
    trial = Trial(
        {"step": sh("echo hi", gate={"script": "score.py"})}, host=host, files={"score.py": "1 / 0"}
    )
    assert "division by zero" in trial.run()["error"]
    assert trial.of_type("gate") == []


def test_later_steps_see_earlier_work_and_wanted_changes_come_back(top, host):
    nodes = {
        "left": sh("echo left > left.txt", then="join"),
        "right": sh("test ! -e left.txt && echo right > right.txt", then="join"),
        "join": sh(
            'cat left.txt "$1/right.txt" > both.txt',
            "{{ worktrees.right }}",
            keep_changes=True,
            required_files="both.txt",
        ),
    }
    trial = Trial(nodes, host=host, start=["left", "right"])
    trial.output()
    assert (top / "both.txt").read_text() == "left\nright\n"
    assert "brought back: both.txt, left.txt, right.txt" in trial.notices()
    assert not (top / ".callsheet").exists()
    assert len(git(top, "worktree", "list").splitlines()) == 1


def test_required_files_are_looked_for_in_the_steps_own_folder(top, host):
    assert (
        "did not produce a.txt"
        in Trial({"step": sh("rm a.txt", required_files="a.txt")}, host=host).run()["error"]
    )
    assert "outside" in Trial({"step": sh("true", required_files="../x")}, host=host).run()["error"]


def test_a_failed_run_keeps_its_worktree_and_resumes_in_it(top, host):
    trial = Trial(
        {"step": sh("echo again >> a.txt; test $(wc -l < a.txt) = 3", keep_changes=True)}, host=host
    )
    assert trial.run()["status"] == "failed"
    assert "copies of the files are kept in" in trial.notices()
    assert (top / "a.txt").read_text() == "start\n"
    trial.output(resumed_by="person")
    assert (top / "a.txt").read_text() == "start\nagain\nagain\n"


def test_a_conflict_fails_the_run_by_name_and_resume_finishes_once_it_is_mended(top, host):
    nodes = {"step": sh('echo theirs > a.txt; echo mine > "$1/a.txt"', str(top), keep_changes=True)}
    trial = Trial(nodes, host=host)
    assert "a.txt also changed in the folder" in trial.run()["error"]
    assert (top / "a.txt").read_text() == "mine\n"
    (top / "a.txt").write_text("start\n")
    trial.output(resumed_by="person")
    assert (top / "a.txt").read_text() == "theirs\n"


def test_groups_share_a_worktree_and_it_can_be_turned_off(top, host):
    nodes = {name: sh("pwd", worktree_group="team") for name in "ab"} | {
        "c": sh("pwd"),
        "d": sh("pwd", worktree="off"),
    }
    trial = Trial(nodes, host=host, start=list("abcd"))
    trial.output()
    where = {event["node"]: event["output"] for event in trial.of_type("node_finished")}
    assert where["a"] == where["b"] != where["c"] != where["d"] == str(top)


def test_isolation_is_refused_outside_a_repository(host):
    assert (
        "not in a git repository"
        in Trial({"step": sh("true", worktree="isolated")}, host=host).run()["error"]
    )


def test_items_from_a_manifest_work_apart_in_a_sub_workflow_and_all_come_back(top, host):
    inner = {
        "nodes": {"write": sh('ls *.item 2>/dev/null; touch "$1.item"', "{{ input }}", keep_changes=True)}
    }
    nodes = {
        "plan": sh("""echo '["x", "y"]' > list.json""", then="each"),
        "each": {
            "kind": "workflow",
            "workflow": inner,
            "input": "{{ item }}",
            "for_each": {"file": "list.json"},
        },
    }
    assert Trial(nodes, host=host).output() == ["", ""]
    assert sorted(path.name for path in top.glob("*.item")) == ["x.item", "y.item"]
    assert not (top / ".callsheet").exists()


def test_a_loops_steps_keep_their_worktrees_and_see_each_others_latest(top, host):
    nodes = {
        "write": sh("echo more >> a.txt", then="count"),
        "count": sh("wc -l < a.txt", keep_changes=True, then=[{"to": "write", "if": "int(output) < 4"}]),
    }
    Trial(nodes, host=host).output()
    assert (top / "a.txt").read_text() == "start\nmore\nmore\nmore\n"


def test_only_the_worktrees_that_add_something_are_left(top, host):
    nodes = {"idle": sh("true", then="write"), "write": sh("touch new", then="read"), "read": sh("ls new")}
    Trial(nodes, host=host).output()
    [name] = Repository.around(top).names()
    assert name.startswith("write-")


@pytest.mark.parametrize("name", ["x" * 300, "loop"])
def test_a_required_file_that_cannot_exist_is_only_missing(top, host, name):
    (top / "loop").symlink_to("loop")
    assert "did not produce" in Trial({"step": sh("true", required_files=name)}, host=host).run()["error"]
