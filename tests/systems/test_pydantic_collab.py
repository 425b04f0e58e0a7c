"""What docs/other-systems.md promises to someone who comes from pydantic-collab."""

import pytest

from orchestration import BadInput
from tests.support.running import flow, play
from tests.support.scripted import call, walk


def test_the_path_leaves_out_callees_and_the_history_and_the_usage_have_them():
    nodes = {"router": {"calls": "researcher", "handoffs": "writer"}, "researcher": {}, "writer": {}}
    script = [call("call_researcher", input="Facts?"), "Some.", call("transfer_to_writer"), "Text."]
    result, _ = play(flow(nodes, teamwork={"final_agent": "writer"}), script)
    assert (result.path, result.answered_by, result.usage.model_calls) == (["router", "writer"], "writer", 4)
    assert [entry["action"] for entry in result.history] == ["call", "answer", "handoff", "answer"]


def test_a_team_that_starts_with_its_final_agent_keeps_its_handoffs():
    workflow = flow(
        {"lead": {"handoffs": "aide"}, "aide": {"handoffs": "lead"}}, teamwork={"final_agent": "lead"}
    )
    result, _ = play(workflow, [call("transfer_to_aide"), call("transfer_to_lead"), "Done."])
    assert (result.path, result.answered_by) == (["lead", "aide", "lead"], "lead")


def test_who_has_already_run_is_forgotten_between_runs():
    workflow = flow({"a": {"handoffs": "b"}, "b": {"handoffs": "a"}}, teamwork={"hand_back": False})
    assert [play(workflow, walk())[0].path for _ in range(2)] == [["a", "b"]] * 2


def test_a_final_agent_that_no_handoff_reaches_is_refused_before_any_call():
    with pytest.raises(BadInput, match="No handoff leads to the final agent"):
        play(flow({"a": {"calls": "b"}, "b": {}}, teamwork={"final_agent": "b"}))


def test_instructions_for_the_whole_team_reach_callees_and_receivers():
    nodes = {"a": {"calls": "b", "handoffs": "c"}, "b": {}, "c": {}}
    workflow = flow(nodes, preamble_file="team.md", files={"team.md": "About {{ input }}."})
    _, requests = play(workflow, [call("call_b", input="Q"), "A", call("transfer_to_c"), "Done."])
    assert [request.system.split(".")[0] for request in requests] == [
        "About the request",
        "About Q",
        "About the request",
        "About the request",
    ]


def test_a_callee_that_fails_again_still_does_not_end_the_run():
    nodes = {"a": {"calls": "b"}, "b": {"kind": "python", "code": "def main():\n    return 1 / 0"}}
    result, requests = play(flow(nodes), [call("call_b"), call("call_b"), "Sorry."])
    assert result.output == "Sorry."
    assert [text.startswith("Error:") for text in requests[-1].results] == [True, True]


def test_a_memory_takes_no_empty_or_overlong_entry():
    entries = [call("remember_in_notes", entry=entry) for entry in ("", "x" * 8193, "Kept")]
    _, requests = play(flow({"a": {"memories": {"notes": "write"}}}), [*entries, "ok"])
    assert requests[-1].system.endswith("Shared memory “notes”:\n- Kept")
