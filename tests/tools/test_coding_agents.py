import asyncio
import json

import pytest

from orchestration.engine.execution import Answer
from orchestration.tools.host import Host, Secret, allow
from tests.support.scripted import ScriptedServer, call, say
from tests.tools.helpers import CODER, Trial, have_ended, repository_with, wait_for


def coder(*lines, flags=(), model="", **settings):
    instructions = "\n".join(f"do {line}" for line in lines)
    return {
        "instructions": instructions,
        "coding_agent": {"command": [*CODER, *flags], "model": model},
        **settings,
    }


@pytest.fixture
def host(tmp_path):
    (top := tmp_path / "repository").mkdir()
    return Host(repository_with(top, {"a.txt": "one\ntwo\nthree\n"}), allow)


def test_each_step_has_its_own_session_model_and_worktree_and_streams(host):
    nodes = {
        "write": coder("model", "write src/b.txt made", model="Large", then="review"),
        "review": coder("model", "read src/b.txt", "read a.txt 2 1", keep_changes=True),
    }
    trial, texts = Trial(nodes, host=host), []
    assert trial.output(on_text=texts.append) == "smallmadetwo"
    assert trial.of_type("node_finished")[0]["output"] == "large\n\nWritten."
    assert [(text["kind"], text["text"]) for text in texts[:2]] == [
        ("thinking", "Thinking."),
        ("text", "large"),
    ]
    assert trial.of_type("effect_finished")[0]["outcome"]["actions"] == ["Write src/b.txt"]
    assert (host.workdir / "src/b.txt").read_text() == "made"
    started = len(trial.of_type("effect_started"))
    assert trial.output(resumed_by="person") == "smallmadetwo"
    assert len(trial.of_type("effect_started")) == started


def test_an_adapter_without_settings_is_given_its_model_the_earlier_way():
    assert (
        Trial({"step": coder("model", flags=["--no-settings", "--set-model"], model="sonnet")}).output()
        == "sonnet"
    )


def test_files_outside_its_folder_are_refused(host, tmp_path):
    (tmp_path / "private.txt").write_text("not for the agent")
    (host.workdir / "link").symlink_to(tmp_path)
    tries = [
        f"read {tmp_path}/private.txt",
        "read link/private.txt",
        "write ../out.txt x",
        "write link/out.txt x",
        "write .git x",
    ]
    assert Trial({"step": coder(*tries)}, host=host).output().count("is outside the files of this step") == 5
    assert list(tmp_path.rglob("out.txt")) == []


def test_its_permission_requests_are_put_to_a_person_while_it_waits():
    async def scenario():
        questions = asyncio.Queue()
        execution = Trial({"step": coder("ask make test", "ask make clean", name="Coder")}).execution(
            on_event=lambda event: (
                event.get("effect") == "person" and "request" in event and questions.put_nowait(event)
            )
        )
        running = asyncio.create_task(execution.run())
        for shown, choice in (("command: make test", "Allow"), ("command: make clean", "Refuse")):
            question = await asyncio.wait_for(questions.get(), 30)
            assert (question["request"]["ask"], question["request"]["show"]) == (
                "May Coder do this? Run a command",
                shown,
            )
            await asyncio.sleep(0.1)
            execution.answer(Answer(question["path"], question["hash"], {"text": choice}))
        return await running

    assert wait_for(scenario())["output"] == "allow_oncereject_once"


def test_a_retry_gets_the_gates_feedback():
    trial = Trial({"step": coder("echo", gate={"contains": "What has to change"})})
    assert "the files are as you left them" in trial.output()
    assert [event["passed"] for event in trial.of_type("gate")] == [False, True]


def test_answers_in_fields_are_checked():
    fields = [{"name": "fixed", "type": "yes_no"}]
    assert Trial(
        {"step": coder('say ```py x``` Done. ```json {"fixed": true}```', output=fields)}
    ).output() == {"fixed": True}
    assert "no usable answer" in Trial({"step": coder("say Done.", output=fields, retries=0)}).run()["error"]


def test_guardrails_check_its_answer_and_nothing_streams_meanwhile():
    with ScriptedServer(
        [say({"broken": ["rule 1"], "reason": "Rude."}), say({"broken": [], "reason": ""})]
    ) as server:
        trial, texts = (
            Trial(
                {"step": coder("echo", guardrails=[{"rule": "Be polite."}])},
                models=server.models(default_model="m"),
            ),
            [],
        )
        assert "Rude." in trial.output(on_text=texts.append)
    assert texts == []


def test_it_can_be_called_and_handed_to():
    nodes = {"lead": {"instructions": "Lead.", "calls": "coder", "handoffs": "coder"}, "coder": coder("echo")}
    with ScriptedServer([call("call_coder", input="Fix the login."), call("transfer_to_coder")]) as server:
        assert "lead handed this over" in Trial(nodes, models=server.models(default_model="m")).output()
    assert "Fix the login." in server.requests[-1].results[0]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (coder("refuse"), "refused the task"),
        (coder("crash"), "ended with status 4: out of disk"),
        (coder("model", model="huge"), "no model called “huge”. It has: small, large."),
        (coder("model", flags=["--no-settings"], model="large"), "does not let its model be chosen"),
        (coder("model", flags=["--signed-out"]), "is not signed in"),
        (coder("model") | {"coding_agent": {"command": "echo hello"}}, "ended with status 0"),
        (
            coder("model") | {"coding_agent": {"command": "claude-code-acp", "env": {"PATH": "/absent"}}},
            "Install it with: npm install -g @zed-industries/claude-code-acp",
        ),
    ],
)
def test_a_coding_agent_that_cannot_work_says_why(node, message):
    assert message in Trial({"step": node}).run()["error"]


def test_stop_ends_it_and_a_rehearsal_never_starts_it(tmp_path):
    nodes = {"step": coder(f"hang {tmp_path}/pid")}
    rehearsal = Trial(nodes, rehearsal=True)
    assert "Rehearsal" in rehearsal.output()
    assert "coding_agent" not in json.dumps(rehearsal.events[1:])
    assert have_ended(Trial(nodes).stopped_at(tmp_path / "pid"))


def test_a_long_permission_request_is_not_cut_in_the_middle_of_a_secret():
    shown = []

    async def ask_person(question):
        shown.append(question["request"]["show"])
        return {"text": "Refuse"}

    host = Host(allows_program=allow, secrets={"KEY": Secret("hunter2" * 10)})
    Trial({"step": coder(f"ask {'x' * 19_970} {'hunter2' * 10} {'y' * 100}")}, host=host).output(
        ask_person=ask_person
    )
    assert shown[0].endswith("x [secret KEY] yyyyyyy\n[and 93 more characters]")
