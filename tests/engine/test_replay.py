import asyncio

import pytest

from orchestration import BadInput
from orchestration.engine.execution import Answer, Execution, Job
from orchestration.engine.extensions import Extensions
from orchestration.engine.history import reusable
from orchestration.engine.logfile import LogFile, MemoryStore, read_log
from orchestration.engine.summary import summarize
from orchestration.tools.host import Host
from tests.support.running import attempt, flow, play
from tests.support.scripted import Hold, ScriptedServer, call, error, say

CHAIN = {"a": {"then": ["b"]}, "b": {"then": ["c"]}, "c": {}}


def execute(workflow, server, **options):
    store = MemoryStore()
    asyncio.run(
        Execution(
            Job(workflow, "the request"), models=server.models(), host=Host(), store=store, **options
        ).run()
    )
    return [*options.get("history", ()), *store.events]


def test_recovery_keeps_a_failure_and_a_persons_resume_tries_it_again():
    with ScriptedServer(["A", error(400), "B", "C"]) as server:
        failed = execute(flow(CHAIN), server)
        assert summarize(execute(flow(CHAIN), server, history=failed[:-1])).status == "failed"
        resumed = summarize(execute(flow(CHAIN), server, history=failed, resumed_by="person"))
    assert (resumed.output, resumed.path, resumed.error) == ("C", ["a", "b", "c"], None)


def test_resume_leaves_alone_a_failure_that_the_agent_already_worked_around():
    workflow = flow({"a": {"calls": ["b"]}, "b": {}})
    with ScriptedServer([call("call_b", input="x"), error(400), error(400), "done"]) as server:
        assert attempt(workflow, server, resume=attempt(workflow, server)).output == "done"


def test_a_rerun_pays_only_for_what_changed():
    with ScriptedServer(["A", "B", "C", "B2", "C2"]) as server:
        first = execute(flow(CHAIN), server)
        edited = flow({**CHAIN, "b": {"instructions": "Differently.", "then": ["c"]}})
        rerun = summarize(execute(edited, server, reuse=first))
    assert (rerun.outputs, rerun.usage.model_calls) == ({"a": "A", "b": "B2", "c": "C2"}, 2)


def test_a_rerun_can_replace_an_answer_or_start_afresh_from_a_step():
    with ScriptedServer(["A", "B", "C", "C2", "B"]) as server:
        first = execute(flow(CHAIN), server)
        assert summarize(execute(flow(CHAIN), server, reuse=first, replace={"b": "mine"})).output == "C2"
        assert "mine" in server.requests[-1].last
        assert (
            summarize(
                execute(flow(CHAIN), server, reuse=reusable(first, except_within="b"))
            ).usage.model_calls
            == 1
        )


def test_an_approval_never_carries_over_to_changed_content():
    workflow = flow({"a": {"then": ["ok"]}, "ok": {"kind": "person"}})
    approved, _ = play(workflow, ["A"], ask=lambda _: True)
    with ScriptedServer() as server:
        assert summarize(execute(workflow, server, reuse=approved.events)).status == "finished"
        assert (
            summarize(execute(workflow, server, reuse=approved.events, replace={"a": "other"})).status
            == "waiting"
        )


def test_an_effect_that_may_have_happened_is_repeated_only_if_a_person_agrees():
    workflow, paid = flow({"a": {}}), []

    @workflow.tool
    def pay():
        paid.append(1)

    extensions = Extensions(tools=workflow._attached.extensions.tools)
    with ScriptedServer([call("pay"), "done", "done"]) as server:
        whole = execute(workflow, server, extensions=extensions)
        cut = next(event["seq"] for event in whole if event.get("effect") == "function")
        waiting = execute(workflow, server, history=whole[:cut], extensions=extensions)
        (question,) = summarize(waiting).questions
        assert paid == [1]
        answers = [Answer(question["path"], question["hash"], {"approved": True})]
        assert (
            summarize(
                execute(workflow, server, history=waiting, answers=answers, extensions=extensions)
            ).output
            == "done"
        )
    assert paid == [1, 1]


def test_stop_closes_the_request_and_starts_nothing_new():
    hold = Hold()

    async def stop_in_flight(server):
        execution = Execution(Job(flow(CHAIN)), models=server.models(), host=Host(), store=MemoryStore())
        running = asyncio.create_task(execution.run())
        await hold.arrived()
        execution.stop()
        return await running

    with ScriptedServer([say("slow").held(hold)]) as server:
        assert asyncio.run(stop_in_flight(server))["status"] == "stopped"
        server.wait_until(lambda: server.closed)


def test_a_log_cut_off_in_mid_line_resumes_from_the_cut(tmp_path):
    log = tmp_path / "run.jsonl"
    with ScriptedServer(["A", "B", "C", "C"]) as server:
        attempt(flow(CHAIN), server, log=log)
        content = log.read_bytes()
        log.write_bytes(content[: content.rindex(b'"effect_finished"')])
        assert attempt(flow(CHAIN), server, log=log, resume=True).output == "C"
    assert [event["seq"] for event in read_log(log)] == list(range(1, len(log.read_bytes().splitlines()) + 1))


def test_a_new_run_never_overwrites_a_log_and_two_never_share_one(tmp_path):
    log = tmp_path / "run.jsonl"
    log.write_text("precious")
    with LogFile(log), pytest.raises(BadInput, match="Another run"), LogFile(log):
        pass
    assert (tmp_path / "run.1.jsonl").read_text() == "precious"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name: x\n", "not a Callsheet run log"),
        ('{"seq": 1, "t": 1, "type": "run_started", "version": 99}\n', "newer Callsheet"),
        ('{"seq": 1, "t": 1, "type": "run_started"}\nrubbish\n{}\n', "Line 2"),
    ],
)
def test_a_file_that_is_no_log_says_so(tmp_path, content, message):
    (tmp_path / "x").write_text(content)
    with pytest.raises(BadInput, match=message):
        read_log(tmp_path / "x")
