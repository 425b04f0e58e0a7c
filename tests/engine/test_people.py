import asyncio

from orchestration.engine.execution import Answer, Execution, Job
from orchestration.engine.logfile import MemoryStore
from orchestration.engine.summary import summarize
from orchestration.tools.host import Host
from tests.support.running import constant, flow, play, python, told
from tests.support.scripted import Hold, ScriptedServer, call, say

APPROVE = {"kind": "person", "ask": "Send?", "then": ["send"]}
SEND = python("return 'sent ' + previous", "previous")


def test_a_run_waits_once_other_branches_are_done_and_goes_on_with_the_edited_text():
    workflow = flow(
        {"draft": constant("hi", then=["approve", "other"]), "approve": APPROVE, "send": SEND, "other": {}},
        result="send",
    )
    waiting, _ = play(workflow, [say("slow").after(0.1)])
    assert (waiting.status, list(waiting.outputs)) == ("waiting", ["draft", "other"])
    assert [(question.ask, question.show) for question in waiting.questions] == [("Send?", "hi")]
    assert play(workflow, resume=waiting, ask=lambda _: True)[0].output == "sent hi"
    assert play(workflow, resume=waiting, ask=lambda _: "hello")[0].output == "sent hello"


def test_a_named_result_gives_way_to_a_person_who_edits_or_rejects_it():
    approve = {"kind": "person", "then": [{"to": "sorry", "rejected": True}]}
    nodes = {"draft": constant("hi", then=["approve"]), "approve": approve, "sorry": constant("No.")}
    for answer, result in [(True, "hi"), ("hello", "hello"), (False, "No.")]:
        assert play(flow(nodes, result="draft"), ask=lambda _, said=answer: said)[0].output == result


def test_a_rejection_with_no_arrow_stops_the_run_and_resume_asks_again():
    workflow = flow({"approve": APPROVE, "send": SEND})
    stopped, _ = play(workflow, ask=lambda _: {"approved": False, "text": "Too blunt."})
    assert (stopped.status, stopped.error, stopped.path) == (
        "stopped",
        "approve: Rejected. Too blunt.",
        ["approve"],
    )
    assert play(workflow, resume=stopped, ask=lambda _: True)[0].output == "sent the request"


def test_a_rejection_fires_only_its_own_arrows_and_bars_joins():
    nodes = {
        "approve": {**APPROVE, "then": ["middle", {"to": "sorry", "rejected": True}]},
        "side": constant("x", then=["send"]),
        "middle": {"kind": "decision", "then": ["send"]},
        "send": SEND,
        "sorry": constant("sorry"),
    }
    result, _ = play(flow(nodes, start=["approve", "side"]), ask=lambda _: False)
    assert (result.status, set(result.path)) == ("finished", {"approve", "side", "sorry"})
    assert {event["reason"] for event in told(result, "node_skipped")} == {"rejected"}


def test_a_rejection_can_lead_back_with_its_reason():
    nodes = {
        "draft": {"then": ["approve"]},
        "approve": {**APPROVE, "then": ["send", {"to": "draft", "rejected": True}]},
        "send": SEND,
    }
    result, requests = play(
        flow(nodes),
        ["v1", "v2"],
        ask=lambda question: question.show == "v2" or {"approved": False, "text": "Warmer."},
    )
    assert result.output == "sent v2"
    assert "v1" in requests[1].last and "Warmer." in requests[1].last


def wants_v2(question):
    return question.show == "v2" or {"approved": False, "text": "Warmer."}


def test_an_agent_that_took_over_still_needs_approval_when_a_rejection_leads_back_to_it():
    nodes = {
        "triage": {"handoffs": ["billing"]},
        "billing": {"then": ["approve"]},
        "approve": {"kind": "person", "then": [{"to": "billing", "rejected": True}]},
    }
    waiting, _ = play(flow(nodes), [call("transfer_to_billing"), "v1"])
    assert [question.show for question in waiting.questions] == ["v1"]
    result, requests = play(flow(nodes), ["v2"], resume=waiting, ask=wants_v2)
    assert (result.output, result.answered_by) == ("v2", "billing")
    assert play(flow(nodes), resume=waiting, ask=lambda _: True)[0].answered_by == "billing"
    assert "v1" in requests[0].last and "Warmer." in requests[0].last


def test_an_agent_that_took_over_still_needs_approval_when_a_colleague_also_leads_to_it():
    nodes = {
        "triage": {"handoffs": ["billing", "tech"]},
        "tech": {"then": ["billing"]},
        "billing": {"then": ["approve"]},
        "approve": {"kind": "person"},
    }
    for script in ([call("transfer_to_billing"), "v1"], [call("transfer_to_tech"), "Fixed.", "v1"]):
        assert [question.show for question in play(flow(nodes), script)[0].questions] == ["v1"]


def test_a_rejected_version_is_not_approved_along_with_its_correction():
    nodes = {
        "draft": {"then": ["approve"]},
        "approve": {"kind": "person", "then": [{"to": "mend", "rejected": True}]},
        "mend": {"then": ["approve"]},
    }
    assert play(flow(nodes), ["v1", "v2"], ask=wants_v2)[0].output == "v2"


def test_a_choice_takes_the_arrow_with_its_label():
    pick = {
        "kind": "person",
        "wants": "choice",
        "then": [{"to": "a", "when": "Left"}, {"to": "b", "when": "Right"}],
    }
    result, _ = play(
        flow({"pick": pick, "a": constant("A"), "b": constant("B")}), ask=lambda question: question.choices[1]
    )
    assert result.output == "B"


def test_an_agent_can_ask_a_person():
    nodes = {"a": {"calls": ["user"]}, "user": {"kind": "person"}}
    _, requests = play(
        flow(nodes),
        [call("call_user", input="Which day?"), "ok"],
        ask=lambda question: f"{question.show} Monday",
    )
    assert requests[1].results == ["Which day? Monday"]


def test_an_answer_is_taken_while_another_branch_still_runs_but_never_for_other_content():
    workflow = flow({"approve": APPROVE, "slow": {}, "send": SEND}, start=["approve", "slow"])
    hold, store = Hold(), MemoryStore()

    async def answer_in_flight(server):
        execution = Execution(Job(workflow, "x"), models=server.models(), host=Host(), store=store)
        running = asyncio.create_task(execution.run())
        await hold.arrived()
        (question,) = summarize(store.events).questions
        execution.answer(Answer(question["path"], "another hash", {"approved": False}))
        execution.answer(Answer(question["path"], question["hash"], {"approved": True}))
        while "send" not in summarize(store.events).outputs:
            await asyncio.sleep(0.01)
        hold.release()
        return await running

    with ScriptedServer([say("late").held(hold)]) as server:
        assert asyncio.run(answer_in_flight(server))["status"] == "finished"
