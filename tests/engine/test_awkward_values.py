"""Names and values that collide with Python's own, or that JSON cannot hold."""

import pytest

from orchestration import BadInput
from tests.support.running import constant, flow, play, python
from tests.support.scripted import call

HALF = "caf\udce9"  # What Python makes of a byte that is not UTF-8, in an argument or a file's name.
HUGE = 10**30


@pytest.mark.parametrize("name", ["expression", "self"])
def test_a_condition_can_read_a_variable_of_any_name(name):
    arrow = {"to": "b", "if": f"{name} == 'x'"}
    workflow = flow({"a": constant("a", then=[arrow]), "b": constant("b")}, variables={name: "x"})
    assert play(workflow)[0].output == "b"


@pytest.mark.parametrize(
    ("settings", "given"),
    [
        ({}, {"text": HALF}),
        ({}, {"messages": [{"role": "assistant", "content": HALF}]}),
        ({"variables": {"v": ""}}, {"variables": {"v": HALF}}),
        ({"variables": {"v": HUGE}}, {}),
        ({"preamble": HALF}, {}),
    ],
)
def test_what_no_log_could_hold_is_refused_before_the_run(settings, given):
    with pytest.raises(BadInput, match="not valid UTF-8, a number of over 64 bits"):
        play(flow({"a": {}}, **settings), **given)


def test_a_whole_number_that_is_too_large_is_refused_by_its_label():
    workflow = flow({"a": {}}, inputs={"n": {"label": "Order", "type": "whole_number"}})
    with pytest.raises(BadInput, match="“Order” is too large"):
        play(workflow, variables={"n": str(HUGE)})


def test_half_a_character_from_a_tool_or_a_person_is_replaced(tmp_path):
    workflow = flow({"ask": {"kind": "person", "wants": "text", "then": "a"}, "a": {}})

    @workflow.tool
    def files():
        return {HALF: [HALF]}

    @workflow.tool
    def broken():
        raise ValueError(HALF)

    @workflow.tool
    def picture():
        return b"\xff"

    script = [call("files"), call("broken"), call("picture"), "done"]
    result, requests = play(workflow, script, ask=lambda _: HALF, log=tmp_path / "run.jsonl")
    assert result.outputs == {"ask": "caf\ufffd", "a": "done"}
    assert requests[-1].results == [
        '{"caf\ufffd": ["caf\ufffd"]}',
        "Error: ValueError: caf\ufffd",
        "Error: It gave something that is neither text nor plain data.",
    ]


def test_a_person_may_edit_the_request_out_of_a_call():
    inner = {"inputs": {"n": {}}, "nodes": {"echo": python("return n + input", "n, input")}}
    workflow = flow(
        {"a": {"calls": "inner"}, "inner": {"kind": "workflow", "workflow": inner, "needs_approval": True}}
    )
    script = [call("call_inner", input="x", n="1"), "done"]
    result, requests = play(workflow, script, ask=lambda _: '{"n": "2"}')
    assert (result.output, requests[-1].results) == ("done", ["2"])
