"""What docs/other-systems.md promises to someone who comes from troop."""

import pytest

from orchestration import ToolResult
from tests.support.running import flow, play
from tests.support.scripted import ScriptedServer, call


def test_a_required_tool_is_required_in_the_first_turn_only():
    workflow = flow({"a": {}}, models={"main": {"tool_choice": "required"}})
    workflow.tool(lambda: "noon", name="time")
    _, requests = play(workflow, [call("time"), "Noon."])
    assert [request.get("tool_choice") for request in requests] == ["required", None]


def test_the_callers_variables_are_copied_and_the_new_ones_come_back():
    workflow, given = flow({"a": {}}, variables={"cart": []}), {"cart": ["tea"]}
    workflow.tool(lambda variables: variables["cart"].append("milk"), name="add")
    result, requests = play(workflow, [call("add"), "Added."], variables=given)
    assert (given, result.variables) == ({"cart": ["tea"]}, {"cart": ["tea", "milk"]})
    assert "tea" not in requests[1].text


@pytest.mark.parametrize(("together", "seen"), [(True, "0"), (False, "1")])
def test_a_call_sees_an_earlier_ones_variables_only_when_calls_run_in_order(together, seen):
    workflow = flow({"a": {"parallel_calls": together}}, variables={"count": 0})
    workflow.tool(lambda: ToolResult("Set.", variables={"count": 1}), name="write")
    workflow.tool(lambda variables: variables["count"], name="read")
    _, requests = play(workflow, [call("write") + call("read"), "ok"])
    assert requests[1].results == ["Set.", seen]


def test_only_user_and_assistant_text_is_taken_from_earlier_messages():
    messages = [
        {"role": "system", "content": "Old instructions"},
        {"role": "user", "content": "Time?"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "tool_call_id": "1", "content": "12:00"},
        {"role": "assistant", "content": "Noon.", "sender": "a"},
    ]
    result, (request,) = play(flow({"a": {}}), ["Bye."], text="Thanks", messages=messages)
    assert [message["content"] for message in request.messages[1:]] == ["Time?", "Noon.", "Thanks"]
    assert [message["content"] for message in result.messages] == ["Time?", "Noon.", "Thanks", "Bye."]


def test_streamed_text_names_the_agent_who_says_it():
    with ScriptedServer([call("transfer_to_b"), "A haiku"]) as server:
        events = list(flow({"a": {"handoffs": "b"}, "b": {}}).stream("x", connections=[server.connection()]))
    assert {event["node"] for event in events if event["type"] == "text" and event["text"]} == {"b"}


@pytest.mark.parametrize(("arrows", "path"), [([], ["a", "b"]), (["b"], ["a", "b", "c"])])
def test_a_tools_handoff_leads_on_only_where_a_handoff_arrow_is_drawn_too(arrows, path):
    workflow = flow({"a": {"handoffs": arrows}, "b": {"then": "c"}, "c": {}})
    workflow.tool(lambda: ToolResult("Over.", hand_off_to="b"), name="escalate")
    assert play(workflow, {"[a]": call("escalate"), "[b]": "B", "[c]": "C"})[0].path == path
