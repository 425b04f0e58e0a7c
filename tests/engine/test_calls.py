from tests.support.running import asked_of, attempt, flow, play, python, told
from tests.support.scripted import ScriptedServer, call, error, raw_call, say

PAIR = {"boss": {"calls": ["helper"]}, "helper": {"description": "Knows things"}}


def test_the_answer_returns_to_the_caller_and_the_callee_sees_only_its_input():
    result, requests = play(flow(PAIR), [call("call_helper", input="What is it?"), "A cat.", "It is a cat."])
    assert (result.output, result.answered_by, result.path) == ("It is a cat.", "boss", ["boss"])
    assert [message["content"] for message in requests[1].messages[1:]] == ["What is it?"]
    assert requests[2].results == ["A cat."]
    assert "Knows things" in requests[0]["tools"][0]["function"]["description"]


def test_calls_run_together_unless_told_otherwise():
    for together, in_flight in ((True, 2), (False, 1)):
        workflow = flow({**PAIR, "boss": {"calls": ["helper"], "parallel_calls": together}})
        both = call("call_helper", input="a") + call("call_helper", input="b")
        with ScriptedServer(
            {"[boss]": [both, "done"], "[helper]": lambda asked: say(asked.last * 2).after(0.1)}
        ) as server:
            attempt(workflow, server)
        assert server.most_in_flight == in_flight
        assert server.requests[-1].results == ["aa", "bb"]


def test_a_callee_remembers_unless_the_caller_says_not_to():
    asks = [
        call("call_helper", input="one"),
        call("call_helper", input="two", remember=False),
        call("call_helper", input="three"),
        "done",
    ]
    _, requests = play(flow(PAIR), {"[boss]": asks, "[helper]": lambda asked: asked.last.upper()})
    seen = [
        [message["content"] for message in request.messages[1:]] for request in asked_of(requests, "helper")
    ]
    assert seen == [["one"], ["two"], ["one", "ONE", "three"]]


def test_at_the_depth_limit_agents_are_no_longer_offered_but_tools_are():
    nodes = {"a": {"calls": ["b"]}, "b": {"calls": ["a", "tool"]}, "tool": python("return 1")}
    _, requests = play(flow(nodes, limits={"call_depth": 1}), [call("call_b", input="x"), "b says", "a says"])
    assert requests[1].tools == ["call_tool"]


def test_a_callees_failure_goes_back_to_the_caller():
    result, requests = play(
        flow(PAIR), [call("call_helper", input="x"), error(400, message="No."), "I managed."]
    )
    assert result.output == "I managed."
    assert requests[-1].results[0].startswith("Error: helper:")


def test_a_refused_key_does_not_go_back_to_the_caller():
    result, requests = play(flow(PAIR), [call("call_helper", input="x"), error(401)])
    assert (result.status, result.output, len(requests)) == ("failed", None, 2)
    assert "scripted" in result.error


def test_a_called_agents_handoffs_return_to_the_caller_and_fire_no_arrows():
    nodes = {
        "boss": {"calls": ["desk"]},
        "desk": {"handoffs": ["expert"]},
        "expert": {"then": ["never"]},
        "never": {},
    }
    result, requests = play(
        flow(nodes), [call("call_desk", input="x"), call("transfer_to_expert"), "deep", "done"]
    )
    assert requests[-1].results == ["deep"]
    assert (result.path, result.outputs) == (["boss"], {"boss": "done"})


def test_a_script_is_offered_by_its_signature_and_its_error_goes_to_the_model():
    nodes = {"boss": {"calls": ["half"]}, "half": python('"""Divide."""\nreturn 8 // by', "by: int")}
    result, requests = play(
        flow(nodes), [call("call_half", by="two"), call("call_half", by=0), call("call_half", by=2), "ok"]
    )
    assert requests[0]["tools"][0]["function"]["parameters"]["properties"] == {"by": {"type": "integer"}}
    wrong_type, crashed, fine = requests[-1].results
    assert "not of type 'integer'" in wrong_type and "zero" in crashed and fine == "4"
    assert result.output == "ok"


def test_an_unknown_tool_or_broken_arguments_get_the_real_choices_a_bounded_number_of_times():
    workflow = flow({**PAIR, "boss": {"calls": ["helper"], "retries": 2}})
    result, requests = play(
        workflow, [call("transfer_to_legal"), raw_call("call_helper", "{broken"), call("nope")]
    )
    assert "The tools are: call_helper" in requests[1].results[0]
    assert result.status == "failed" and "3 attempts" in result.error
    assert not asked_of(requests, "helper")


def test_an_empty_answer_is_a_visible_result_and_is_flagged():
    result, requests = play(flow(PAIR), [call("call_helper", input="x"), "   ", ""])
    assert requests[-1].results == ["(no output)"]
    assert {event["node"] for event in told(result, "notice")} == {"helper", "boss"}


def test_a_tool_that_needs_approval_runs_only_when_allowed_and_as_edited():
    nodes = {
        "boss": {"calls": ["pay"]},
        "pay": python("return f'paid {amount}'", "amount: int", needs_approval=True),
    }
    answers = iter([{"approved": False, "text": "Too much."}, '{"amount": 5}', True])
    script = [call("call_pay", amount=900), call("call_pay", amount=50), call("call_pay", amount=7), "ok"]
    _, requests = play(flow(nodes), script, ask=lambda question: next(answers))
    assert requests[-1].results == [
        "Error: pay: A person did not allow this call. Too much.",
        "paid 5",
        "paid 7",
    ]


def test_tools_update_variables_that_the_model_sees_only_through_a_template():
    nodes = {
        "boss": {"calls": ["upgrade"], "instructions": "Plan: {{ plan }}"},
        "upgrade": python("variables['plan'] = 'gold'\nreturn variables['pin'] == 'x9'", "variables"),
    }
    result, requests = play(
        flow(nodes, variables={"plan": "free", "pin": "x9"}), [call("call_upgrade"), "ok"]
    )
    assert "Plan: free" in requests[0].system and "Plan: gold" in requests[1].system
    assert "x9" not in str(requests)
    assert result.variables == {"plan": "gold", "pin": "x9"}


def test_memories_are_shared_and_only_writers_get_the_tool():
    nodes = {"a": {"memories": {"facts": "write"}, "then": ["b"]}, "b": {"memories": {"facts": "read"}}}
    _, requests = play(flow(nodes), [call("remember_in_facts", entry="Sky is blue"), "a", "b"])
    assert "- Sky is blue" in requests[2].system and requests[2].tools == []


def test_the_turn_limit_stops_the_run_and_resume_renews_it():
    workflow = flow({"boss": {"calls": ["tool"], "max_turns": 2}, "tool": python("return 1")})
    with ScriptedServer([call("call_tool"), call("call_tool"), "done"]) as server:
        stopped = attempt(workflow, server)
        assert stopped.status == "stopped" and "2 turns" in stopped.error
        assert attempt(workflow, server, resume=stopped).output == "done"
