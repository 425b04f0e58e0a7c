import pytest

from orchestration import BadInput
from tests.support.running import attempt, constant, flow, play, told
from tests.support.scripted import ScriptedServer, call, error, say


def test_persona_task_and_preamble_reach_the_model():
    persona = {
        "title": "Analyst",
        "objective": "Find trends",
        "expertise": "Data",
        "tone": ["dry"],
        "language": "French",
    }
    agent = {
        "persona": persona,
        "task": "List three.",
        "expected_output": "Bullets",
        "instructions_file": "more.md",
    }
    workflow = flow(
        {"a": agent},
        preamble="House style.",
        files={"more.md": "{% for n in [1, 2] %}rule {{ n }};{% endfor %}"},
    )
    _, (request,) = play(workflow, ["ok"])
    assert request.system.startswith("House style.")
    assert all(
        words in request.system
        for words in ("Analyst", "Find trends", "Data", "dry", "French", "rule 1;rule 2;")
    )
    assert all(words in request.last for words in ("the request", "List three.", "Bullets"))


def test_a_step_gets_earlier_outputs_by_name_unless_it_has_its_own_context():
    for context, expected in ((None, "From Facts:\nfound"), ("Only this.", "Context:\nOnly this.")):
        _, (request,) = play(
            flow({"facts": constant("found", name="Facts", then=["a"]), "a": {"context": context}}), ["ok"]
        )
        assert request.last == f"The request:\nthe request\n\n{expected}"


def test_braces_stay_text_and_values_are_not_rendered_twice():
    instructions = 'Reply like {"mood": "calm"}, never a lone { or {#. Topic: {{ input }}'
    _, (request,) = play(flow({"a": {"instructions": instructions}}), ["ok"], text="{topic} {{ 7 * 7 }} <b>")
    assert (
        request.system
        == '[a] Reply like {"mood": "calm"}, never a lone { or {#. Topic: {topic} {{ 7 * 7 }} <b>'
    )


def test_fields_are_validated_and_a_bad_reply_is_sent_back():
    output = [
        {"name": "mood", "type": "choice", "choices": ["calm", "angry"]},
        {"name": "count", "type": "whole_number"},
    ]
    nodes = {"a": {"output": output, "then": ["b"]}, "b": {"task": "{{ a.mood }} {{ a.count + 1 }}"}}
    result, requests = play(
        flow(nodes), ["prose", say({"mood": "odd", "count": 1}), say({"mood": "calm", "count": 2}), "ok"]
    )
    assert result.outputs["a"] == {"mood": "calm", "count": 2}
    assert "'odd' is not one of" in requests[2].last and "calm 3" in requests[3].last


def test_a_guardrail_is_told_checked_retried_and_never_streamed():
    workflow = flow(
        {"a": {"guardrails": ["medicine", {"name": "legal", "rule": "No legal advice.", "severity": "high"}]}}
    )
    script = [
        "Take pills",
        say({"broken": ["medicine"], "reason": "Names a drug."}),
        "See a doctor",
        say({"broken": [], "reason": ""}),
    ]
    with ScriptedServer(script) as server:
        events = list(workflow.stream("x", connections=[server.connection()]))
    assert events[-1]["result"].output == "See a doctor"
    assert not [event for event in events if event["type"] == "text"]
    assert "legal (high severity): No legal advice." in server.requests[0].system
    assert "Names a drug." in server.requests[2].last


def test_an_answer_that_keeps_breaking_a_guardrail_is_blocked():
    verdict = say({"broken": ["violence"], "reason": "Yes."})
    result, _ = play(flow({"a": {"guardrails": ["violence"]}}), ["bad", verdict, "bad", verdict])
    assert (result.status, result.output, result.outputs) == ("failed", None, {})
    assert "violence" in result.error


def test_text_under_a_gate_streams_as_a_draft():
    with ScriptedServer(["fine"]) as server:
        events = list(
            flow({"a": {"gate": {"contains": "fine"}}}).stream("x", connections=[server.connection()])
        )
    assert {event["kind"] for event in events if event["type"] == "text"} == {"draft"}


def test_inputs_are_typed_and_checked_before_any_call():
    workflow = flow(
        {"a": {"instructions": "{{ count + 1 }}"}},
        inputs={"count": {"label": "How many", "type": "whole_number"}},
    )
    assert "[a] 4" in play(workflow, ["ok"], variables={"count": " 3"})[1][0].system
    for variables, message in (
        ({}, "“How many” needs a value"),
        ({"count": "x"}, "a whole number"),
        ({"cuont": 1}, "It has: count"),
    ):
        with pytest.raises(BadInput, match=message):
            play(workflow, variables=variables)


def test_presets_are_shared_and_can_be_overridden_for_one_run():
    models = {"main": {"model": "big", "temperature": 0.5}, "fast": {"model": "small"}}
    workflow = flow({"a": {"then": ["b"]}, "b": {"model": "fast"}}, models=models)
    for options, expected in (
        ({}, ["big", "small"]),
        ({"preset": "fast"}, ["small", "small"]),
        ({"model": "x"}, ["x", "x"]),
    ):
        assert [request["model"] for request in play(workflow, "ok", **options)[1]] == expected


def test_totals_include_callees_judges_and_sub_workflows():
    inner = {"nodes": {"deep": {"instructions": "[deep]"}}}
    nodes = {
        "a": {"calls": ["b"], "gate": {"judge": "Good"}, "then": ["sub"]},
        "b": {},
        "sub": {"kind": "workflow", "workflow": inner},
    }
    workflow = flow(nodes, models={"main": {"input_price": 1_000, "output_price": 2_000}})
    with ScriptedServer([call("call_b", input="x"), "b", "a", say({"score": 1}), "deep"]) as server:
        result = attempt(workflow, server)
    usage = result.usage
    assert (usage.model_calls, usage.input_tokens, usage.output_tokens) == (
        5,
        server.input_tokens,
        server.output_tokens,
    )
    assert usage.cost == pytest.approx(server.input_tokens / 1000 + server.output_tokens / 500)
    assert {node: used.model_calls for node, used in result.usage_by_node.items()} == {
        "a": 3,
        "b": 1,
        "sub": 1,
    }


def test_an_unknown_price_is_unknown():
    assert play(flow({"a": {}}), ["ok"])[0].usage.cost is None


@pytest.mark.parametrize("limits", [{"model_calls": 2}, {"dollars": 2}])
def test_a_budget_stops_the_run_resumably(limits):
    workflow = flow(
        {"a": {"then": "b"}, "b": {"then": "c"}, "c": {}},
        limits=limits,
        models={"main": {"input_price": 1, "output_price": 0}},
    )
    with ScriptedServer(say("ok", tokens=(1_000_000, 1))) as server:
        stopped = attempt(workflow, server)
        assert (stopped.status, server.calls, list(stopped.outputs)) == ("stopped", 2, ["a", "b"])
        assert (attempt(workflow, server, resume=stopped).status, server.calls) == ("finished", 3)


def test_the_time_limit_stops_a_run():
    result, _ = play(flow({"a": {}}, limits={"minutes": 0.002}), say("slow").after(5))
    assert result.status == "stopped" and "minutes" in result.error


def test_an_error_is_never_an_answer():
    result, requests = play(flow({"a": {"name": "First", "then": ["b"]}, "b": {}}), [error(401)])
    assert (result.status, result.output, len(requests)) == ("failed", None, 1)
    assert result.error.startswith("First: ")
    assert [event.get("upstream") for event in told(result, "node_failed")] == [None, True]
