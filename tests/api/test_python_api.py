import asyncio
import gc
import weakref
from datetime import date
from typing import Literal

import pytest

from orchestration import Agent, BadInput, Preset, RunFailed, ToolResult, Workflow
from tests.support.running import attempt, constant, flow, play
from tests.support.scripted import Hold, ScriptedServer, call, error, say

DESK = {"triage": {"handoffs": ["billing"]}, "billing": {}}


def test_a_typed_function_is_a_tool_with_dependencies_and_hidden_variables():
    workflow = flow({"a": {"then": "b"}, "b": {}}, variables={"user": "u7"})

    @workflow.tool(agents=["a"])
    def book(day: date, deps, variables, size: Literal["small", "large"] = "small") -> str:
        """Book a room."""
        return f"{deps[size]} on {day:%A} for {variables['user']}"

    _, requests = play(workflow, [call("book", day="2030-01-01"), "booked", "b"], deps={"small": "Room 1"})
    declared = requests[0]["tools"][0]["function"]
    assert (
        declared["description"],
        list(declared["parameters"]["properties"]),
        declared["parameters"]["required"],
    ) == ("Book a room.", ["day", "size"], ["day"])
    assert requests[1].results == ["Room 1 on Tuesday for u7"]
    assert requests[2].tools == []


def test_a_tool_can_update_variables_and_hand_off_and_instructions_can_be_callable():
    workflow = flow({"a": {}, "b": {}})

    @workflow.tool
    async def escalate():
        return ToolResult("Escalated.", variables={"level": 2}, hand_off_to="b")

    @workflow.instructions("b")
    def level(variables):
        return f"Level {variables['level']}{variables['missing']}."

    result, requests = play(workflow, [call("escalate"), "handled"])
    assert (result.answered_by, result.variables) == ("b", {"level": 2})
    assert "Level 2." in requests[1].system


def test_a_functions_exception_goes_back_to_the_model():
    workflow = flow({"a": {}})
    workflow.tool(lambda: 1 / 0, name="divide")
    assert play(workflow, [call("divide"), "sorry"])[1][1].results == [
        "Error: ZeroDivisionError: division by zero"
    ]


def test_builders_replace_the_prompt_and_what_a_handoff_says():
    workflow = flow(DESK)
    workflow.prompt_builder(lambda context: f"{context.agent_id} -> {list(context.handoffs)}")
    workflow.handoff_builder(lambda handoff: f"{handoff.sender} says {handoff.note}")
    _, requests = play(workflow, [call("transfer_to_billing", note="hi"), "ok"])
    assert requests[0].system == "triage -> ['billing']"
    assert requests[1].last.endswith("triage says hi")


def test_one_callable_can_stand_for_the_model_in_several_presets():
    models = {"one": Preset(connection="mine", model="m1"), "two": Preset(connection="mine", model="m2")}
    workflow = Workflow(models=models, nodes={"a": Agent(then=["b"]), "b": Agent(model="two")})
    result = workflow.use_client("mine", lambda request: f"from {request['model']}").run("x")
    assert result.outputs == {"a": "from m1", "b": "from m2"}


def test_a_run_can_stop_before_tools_run_and_go_on_later():
    workflow, ran = flow({"a": {}}), []
    workflow.tool(lambda city: ran.append(city), name="weather")
    with ScriptedServer([call("weather", city="Oslo"), "cold"]) as server:
        paused = attempt(workflow, server, run_tools=False)
        assert (ran, [(pending["name"], pending["arguments"]) for pending in paused.pending_calls]) == (
            [],
            [("weather", {"city": "Oslo"})],
        )
        assert (attempt(workflow, server, resume=paused).output, ran) == ("cold", ["Oslo"])


def test_a_run_starts_from_earlier_messages_and_a_chosen_agent():
    messages = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
        {"role": "user", "content": "Refund?"},
    ]
    result, (request,) = play(flow(DESK), ["Yes"], text="", messages=messages, agent="billing")
    assert request.messages[1:] == messages and "[billing]" in request.system
    assert result.path == ["billing"]


def test_a_chat_stays_with_its_holder_keeps_variables_and_still_passes_the_starters_gate():
    workflow = flow(
        {**DESK, "triage": {"handoffs": ["billing"], "gate": {"contains": "!"}}}, variables={"count": 0}
    )
    workflow.tool(lambda variables: variables.update(count=variables["count"] + 1), name="count")
    with ScriptedServer(
        [call("count"), call("transfer_to_billing"), "One!", "Two", call("count"), "Two!", "Three!"]
    ) as server:
        chat = workflow.chat(connections=[server.connection()])
        results = [chat.send(text) for text in ("first", "second", "third")]
    assert [(result.output, result.answered_by) for result in results] == [
        ("One!", "billing"),
        ("Two!", "billing"),
        ("Three!", "billing"),
    ]
    assert results[-1].variables == {"count": 2}
    assert [message["content"] for message in server.requests[-1].messages[1:]] == [
        "first",
        "One!",
        "second",
        "Two!",
        "third",
    ]


def test_the_result_tells_the_whole_run():
    result, _ = play(flow(DESK), [call("transfer_to_billing", reason="Money"), say("Paid.", thinking="Hmm")])
    assert [(entry["node"], entry["action"]) for entry in result.history] == [
        ("triage", "handoff"),
        ("billing", "answer"),
    ]
    assert [(message["node"], message["role"]) for message in result.all_messages()] == [
        ("triage", "user"),
        ("triage", "assistant"),
        ("billing", "user"),
        ("billing", "assistant"),
    ]
    assert result.flow() == "triage starts\ntriage hands off to billing: Money\nbilling is done"
    assert "Thinking: Hmm" in result.flow("detailed")


def test_a_failed_run_raises_with_its_result():
    with ScriptedServer([error(400)]) as server, pytest.raises(RunFailed) as failure:
        asyncio.run(flow(DESK).arun("x", connections=[server.connection()]))
    assert failure.value.result.status == "failed"


def test_streaming_gives_text_then_the_result_and_leaving_early_stops_the_run():
    with ScriptedServer(
        [say("abcdef").chunked(2), say("abcdef").chunked(2).held(Hold(), after_chunks=2)]
    ) as server:
        options = {"connections": [server.connection()]}
        events = list(flow({"a": {}}).stream("x", **options))
        assert (
            "".join(event["text"] for event in events if event["type"] == "text")
            == events[-1]["result"].output
            == "abcdef"
        )
        stream = flow({"a": {}}).stream("x", **options)
        next(event for event in stream if event["type"] == "text")
        stream.close()
        server.wait_until(lambda: server.closed)


def test_the_blocking_call_works_inside_a_running_loop():
    async def as_in_a_notebook():
        return flow(DESK).run("x", rehearse=True)

    assert asyncio.run(as_in_a_notebook()).status == "finished"


def test_a_workflow_saves_itself_and_its_picture_and_reads_prompt_files(tmp_path):
    (tmp_path / "prompt.md").write_text("From a file.")
    workflow = flow({"a": {"instructions_file": "prompt.md"}})
    assert "From a file." in play(workflow, ["ok"], workdir=tmp_path)[1][0].system
    workflow.save(tmp_path / "w.yaml")
    workflow.save(tmp_path / "w.png")
    assert Workflow.load(tmp_path / "w.yaml").nodes == workflow.nodes
    assert (tmp_path / "w.png").read_bytes().startswith(b"\x89PNG")
    assert 'data-node="a"' in workflow._repr_svg_()


def test_mistakes_in_using_it_are_named():
    with pytest.raises(TypeError, match="rehearsal"):
        flow(DESK).run("x", rehearsal=True)
    with pytest.raises(BadInput, match="nobody"):
        flow(DESK).tool(print, agents=["nobody"])


def test_a_finished_run_is_freed_without_the_garbage_collector():
    class Dependencies:
        pass

    workflow = flow({"a": {"then": ["b", "c"]}, "b": {"handoffs": ["d"]}, "c": constant("c"), "d": {}})
    deps = Dependencies()
    held = weakref.ref(deps)
    gc.disable()
    try:
        asyncio.run(workflow.arun("Go.", rehearse=True, deps=deps))
        del deps
        assert held() is None
    finally:
        gc.enable()
