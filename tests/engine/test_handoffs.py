import re

import pytest

from tests.support.running import attempt, constant, flow, play, told
from tests.support.scripted import ScriptedServer, call, say, walk

DESK = {"triage": {"handoffs": ["billing", "tech"]}, "billing": {}, "tech": {}}


def test_the_receiver_answers_and_has_the_request_the_reason_and_the_note():
    result, requests = play(
        flow(DESK), [call("transfer_to_tech", reason="It is broken", note="Version 4"), "Fixed."]
    )
    assert (result.output, result.answered_by, result.path) == ("Fixed.", "tech", ["triage", "tech"])
    assert result.outputs == {"triage": "Fixed.", "tech": "Fixed."}
    assert all(words in requests[1].text for words in ("the request", "It is broken", "Version 4"))
    assert requests[1].messages[-1]["role"] == "user" and "tools" not in requests[1]
    assert told(result, "handoff")[0]["offered"] == ["billing", "tech"]


def test_a_call_beside_a_handoff_finishes_first_and_its_result_travels():
    nodes = {"a": {"calls": ["look"], "handoffs": ["b"]}, "look": constant("found it"), "b": {}}
    _, requests = play(flow(nodes), [call("transfer_to_b") + call("call_look"), "ok"])
    assert "found it" in requests[1].text and not requests[1].results


def test_of_two_handoffs_the_first_wins_and_the_other_leaves_no_trace_in_the_prompt():
    result, requests = play(flow(DESK), [call("transfer_to_billing") + call("transfer_to_tech"), "ok"])
    assert result.answered_by == "billing"
    assert told(result, "handoff")[0]["ignored"] == ["tech"]
    assert "tech" not in requests[1].text


@pytest.mark.parametrize("chosen", range(6))
def test_any_names_give_distinct_short_ascii_tools(chosen):
    names = ["Продажи", "Возврат", "Q&A desk", "Q/A desk", "x" * 79 + "a", "x" * 79 + "b"]
    workflow = flow({"triage": {"handoffs": names}} | {name: {} for name in names})
    result, requests = play(workflow, [lambda asked: call(asked.tools[chosen]), "ok"])
    assert result.answered_by == names[chosen]
    assert len(set(requests[0].tools)) == 6
    assert all(re.fullmatch(r"[\w-]{1,64}", tool, re.ASCII) for tool in requests[0].tools)
    assert names[chosen] in requests[0]["tools"][chosen]["function"]["description"]


@pytest.mark.parametrize(
    ("teamwork", "flags", "travelled"),
    [
        ({}, {}, {"SAID", "OLDNOTE", "ASKED"}),
        ({"conversation": "never"}, {}, {"OLDNOTE", "ASKED"}),
        ({"notes": "never", "earlier_calls": "never"}, {}, {"SAID"}),
        ({"thinking": "always"}, {}, {"SAID", "OLDNOTE", "ASKED", "THOUGHT"}),
        (
            {"conversation": "agent_decides", "notes": "agent_decides"},
            {"include_notes": True},
            {"OLDNOTE", "ASKED"},
        ),
        ({"conversation": "never"}, {"include_conversation": True}, {"OLDNOTE", "ASKED"}),
    ],
)
def test_what_travels_with_a_handoff(teamwork, flags, travelled):
    nodes = {"a": {"handoffs": ["b"]}, "b": {"calls": ["c"], "handoffs": ["c"]}, "c": {}}
    script = [
        call("transfer_to_b", note="OLDNOTE"),
        call("call_c", input="ASKED"),
        "reply",
        say("SAID", thinking="THOUGHT") + call("transfer_to_c", note="NEWNOTE", **flags),
        "ok",
    ]
    _, requests = play(flow(nodes, teamwork=teamwork), script)
    assert set(re.findall("[A-Z]{4,}", requests[-1].text)) == travelled | {"NEWNOTE"}
    assert "the request" in requests[-1].text


def test_an_arrow_overrides_what_travels():
    nodes = {"a": {"handoffs": [{"to": "b", "conversation": "never"}]}, "b": {}}
    _, requests = play(flow(nodes), [say("PRIVATE") + call("transfer_to_b"), "ok"])
    assert "PRIVATE" not in requests[1].text


@pytest.mark.parametrize(
    ("carries", "offered"), [("text", {"note"}), ("fields", {"fields"}), ("either", {"note", "fields"})]
)
def test_a_handoff_carries_text_fields_or_either(carries, offered):
    nodes = {"a": {"handoffs": ["b"], "output": [{"name": "order", "type": "whole_number"}]}, "b": {}}
    script = [call("transfer_to_b", fields={"order": 77}), "ok"]
    _, requests = play(flow(nodes, teamwork={"carries": carries}), script)
    assert requests[0]["tools"][0]["function"]["parameters"]["properties"].keys() == offered | {"reason"}
    assert ("77" in requests[1].text) == (carries != "text")


def test_the_topology_is_in_the_prompt_unless_turned_off():
    for shown in (True, False):
        _, requests = play(flow(DESK, teamwork={"show_topology": shown}), ["ok"])
        assert ("triage can hand off to billing, tech" in requests[0].system) == shown


def test_an_agent_that_must_hand_off_is_required_to():
    _, requests = play(flow({**DESK, "triage": {"handoffs": ["tech"], "must_hand_off": True}}), walk())
    assert requests[0]["tool_choice"] == "required"


def test_only_the_final_agent_may_finish_and_nobody_is_handed_back_to():
    nodes = {"a": {"handoffs": ["b"]}, "b": {"handoffs": ["a", "c"]}, "c": {}}
    result, requests = play(flow(nodes, teamwork={"final_agent": "c", "hand_back": False}), walk())
    assert result.path == ["a", "b", "c"]
    assert [request.get("tool_choice") for request in requests] == ["required", "required", None]
    assert requests[1].tools == ["transfer_to_c"]


def test_at_the_limit_the_run_names_the_cycle_keeps_what_it_has_and_can_go_on():
    workflow = flow(
        {"a": {"name": "Ping", "handoffs": ["b"]}, "b": {"name": "Pong", "handoffs": ["a"]}},
        limits={"handoffs": 3},
    )
    with ScriptedServer(lambda asked: say("so far") + call(asked.tools[0])) as server:
        stopped = attempt(workflow, server)
        assert (stopped.status, stopped.output, server.calls) == ("stopped", "so far", 4)
        assert "Ping → Pong → Ping" in stopped.error
        server.play(["at last"])
        resumed = attempt(workflow, server, resume=stopped)
    assert (resumed.output, resumed.path, resumed.usage.model_calls) == (
        "at last",
        ["a", "b", "a", "b", "a"],
        5,
    )


def test_a_receivers_arrows_fire_only_when_it_answered_and_the_starters_always():
    nodes = {
        "triage": {"handoffs": ["billing", "tech"], "then": ["log"]},
        "billing": {"then": ["invoice"]},
        "tech": {},
        "invoice": constant("invoiced"),
        "log": constant("logged"),
    }
    for receiver, expected in (("billing", {"log", "invoice"}), ("tech", {"log"})):
        result, _ = play(flow(nodes), [call(f"transfer_to_{receiver}"), "ok"])
        assert set(result.path) == {"triage", receiver} | expected


def test_the_finishers_gate_retries_it_before_the_starters_gate_retries_the_chain():
    nodes = {"a": {"handoffs": ["b"], "gate": {"contains": "two"}}, "b": {"gate": {"contains": "one"}}}
    script = [call("transfer_to_b"), "zero", "one", call("transfer_to_b"), "one two"]
    result, requests = play(flow(nodes), script)
    assert [(event["node"], event["passed"]) for event in told(result, "gate")] == [
        ("b", False),
        ("b", True),
        ("a", False),
        ("b", True),
        ("a", True),
    ]
    assert "must contain “two”" in requests[3].last and "must contain “two”" in requests[4].text


def test_a_journal_grows_with_what_was_said_not_with_its_square():
    def size(length):
        nodes = {
            f"a{number}": {"handoffs": [f"a{number + 1}"] * (number < length)} for number in range(length + 1)
        }
        workflow = flow(nodes, limits={"handoffs": length}, teamwork={"show_topology": False})
        result, _ = play(
            workflow, lambda asked: say("word " * 100) + call(asked.tools[0]) if asked.tools else "done"
        )
        assert result.output == "done"
        return len(str(result.events))

    assert size(60) < 11 * size(6)
