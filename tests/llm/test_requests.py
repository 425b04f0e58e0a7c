import copy
from itertools import pairwise

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.llm.messages import repair
from tests.support.asking import SYSTEM, VERDICT, Heard, answered, ask, failure_of, request, tool, user
from tests.support.scripted import Hold, ScriptedServer, call, error, say, unpaired

TOOLS = [tool("transfer_to_billing"), tool("call_researcher")]
CHOSEN = say({"next": {"tool": "transfer_to_billing", "arguments": {"input": "A refund"}}})
NO_TOOLS = error(400, message="library/tiny:latest does not support tools")

words = st.sampled_from(["", " ", None, "alpha", "beta"])
ids = st.sampled_from("abc")
made_calls = st.lists(
    ids.map(lambda key: {"id": key, "function": {"name": "f", "arguments": "{}"}}), max_size=3
)
any_message = st.one_of(
    st.fixed_dictionaries({"role": st.sampled_from(["system", "user", "assistant"]), "content": words}),
    st.fixed_dictionaries({"role": st.just("tool"), "tool_call_id": ids, "content": words}),
    st.fixed_dictionaries(
        {
            "role": st.just("assistant"),
            "content": words,
            "tool_calls": made_calls,
            "origin": st.sampled_from(["me", "other"]),
        }
    ),
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(any_message, max_size=9), st.booleans(), st.sets(st.sampled_from(["system", "user_after_tool"]))
)
def test_any_history_goes_out_valid_with_nothing_lost_or_changed(messages, tools, lacks):
    stored = copy.deepcopy(messages)
    sent = repair(messages, origin="me", tools=tools, lacks=lacks)
    roles = [message["role"] for message in sent]
    assert messages == stored
    assert unpaired(sent) is None
    assert "system" not in roles[0 if "system" in lacks else 1 :]
    assert next(role for role in roles if role != "system") == "user"
    assert roles[-1] in ("user", "tool")
    assert tools or "tool" not in roles
    assert all(before != after or after == "tool" for before, after in pairwise(roles))
    assert "user_after_tool" not in lacks or ("tool", "user") not in pairwise(roles)
    assert all(message.get("tool_calls") or message["content"].strip() for message in sent)
    assert all(str(sent).count(word) == str(stored).count(word) for word in ("alpha", "beta"))


def test_only_what_is_set_is_sent():
    with ScriptedServer("Fine.") as server:
        ask(server)
        ask(
            server,
            request(tools=TOOLS, parallel_calls=False, speaker="Triage"),
            temperature=0,
            stop="END",
            extra={"top_k": 3},
        )
    assert server.requests[0] == {"model": "scripted", "messages": [SYSTEM, user("Hello")]}
    assert server.requests[1] == server.requests[0] | {
        "temperature": 0, "stop": ["END"], "top_k": 3, "tools": TOOLS, "parallel_tool_calls": False,
    }  # fmt: skip
    assert "Authorization" not in server.requests[0].headers


def test_a_refused_setting_is_dropped_with_a_note_and_never_sent_again():
    refusal = error(400, message="Unsupported value: 'temperature' does not support 0.2 with this model.")
    with ScriptedServer([refusal, "One.", "Two.", "Three."]) as server:
        replies = [ask(server, temperature=0.2, top_p=0.5) for _ in range(2)]
        ask(server, temperature=0.2, model="other")
    assert ["temperature" in asked for asked in server.requests] == [True, False, False, True]
    assert server.requests[2]["top_p"] == 0.5
    assert all(
        reply["notes"] == ["“scripted” does not take the setting “Temperature”, so it was left out."]
        for reply in replies
    )


def test_a_setting_with_a_wrong_value_is_reported_and_not_dropped():
    with ScriptedServer([error(400, message="max_tokens is too large: 999999.")]) as server:
        assert "too large: 999999" in str(failure_of(server, max_tokens=999_999))


def test_a_refusal_that_dropping_does_not_cure_teaches_nothing():
    refusal = error(400, message="Unknown fault near temperature")
    with ScriptedServer([refusal, refusal, "Fine."]) as server:
        failure_of(server, temperature=1)
        ask(server, temperature=1)
    assert server.requests[-1]["temperature"] == 1


def test_the_longest_reply_goes_under_the_name_that_the_model_wants():
    refusal = error(
        400, message="'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    )
    with ScriptedServer([refusal, "Fine."]) as server:
        assert "notes" not in ask(server, max_tokens=50)
    assert server.requests[1]["max_completion_tokens"] == 50


def test_a_strict_server_s_complaint_about_stream_options_is_met():
    detail = [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]
    with ScriptedServer([say("", status=422, body={"detail": detail}), "Fine."]) as server:
        assert ask(server, on_text=Heard(), input_price=1, output_price=1)["usage"]["cost"] is None
    assert server.requests[1]["stream"]


@pytest.mark.parametrize(
    ("said", "roles"),
    [
        ("Unexpected role 'user' after role 'tool'", "system user assistant tool assistant user"),
        ("System role not supported", "user assistant tool user"),
    ],
)
def test_rules_of_order_are_learned(said, roles):
    with ScriptedServer([call("call_researcher"), error(400, message=said), "Fine."]) as server:
        turn = answered(ask(server, request(tools=TOOLS)))
        ask(server, request(*turn, user("A note"), tools=TOOLS))
    assert [message["role"] for message in server.requests[2].messages] == roles.split()


def test_a_schema_steps_down_to_json_mode_and_then_to_words():
    refusal = error(400, message="This response_format type is unavailable now")
    with ScriptedServer([refusal, refusal, 'Sure: {"route": "a"}', say({"route": "b"})]) as server:
        assert [ask(server, request(schema=VERDICT))["data"]["route"] for _ in range(2)] == ["a", "b"]
    formats = [asked.get("response_format", {}).get("type") for asked in server.requests]
    assert formats == ["json_schema", "json_object", None, None]
    assert '"route"' in server.requests[-1].system


def test_with_tools_a_schema_is_enforced_only_once_the_model_has_done_with_them():
    with ScriptedServer([call("call_researcher"), "It is support.", say({"route": "support"})]) as server:
        first = ask(server, request(tools=TOOLS, schema=VERDICT))
        second = ask(server, request(*answered(first), tools=TOOLS, schema=VERDICT))
    assert second["data"] == {"route": "support"}
    assert ["response_format" in asked for asked in server.requests] == [False, False, True]
    assert first["usage"]["input_tokens"] + second["usage"]["input_tokens"] == server.input_tokens


@pytest.mark.parametrize("first", [NO_TOOLS, say("I would rather chat.")], ids=["refuses", "ignores"])
def test_a_model_that_will_not_call_tools_is_given_a_schema_from_then_on(first):
    heard = Heard()
    with ScriptedServer([first, CHOSEN, CHOSEN]) as server:
        replies = [ask(server, request(tools=TOOLS, tool_choice="required"), on_text=heard) for _ in range(2)]
    assert all(reply["tool_calls"][0]["arguments"] == {"input": "A refund"} for reply in replies)
    assert heard.shown() == ""
    assert [bool(asked.tools) for asked in server.requests] == [True, False, False]
    assert sum(reply["usage"]["output_tokens"] for reply in replies) == server.output_tokens
    fits = jsonschema.Draft202012Validator(
        server.requests[1]["response_format"]["json_schema"]["schema"]
    ).is_valid
    assert fits({"next": {"tool": "call_researcher", "arguments": {}}})
    assert not fits({"next": {"tool": "transfer_to_legal", "arguments": {}}})
    assert not fits({"next": {"answer": "No"}})


def test_without_tool_calling_an_answer_may_have_fields_that_refer_to_definitions():
    schema = {
        "type": "object",
        "properties": {"route": {"$ref": "#/$defs/Route"}},
        "$defs": {"Route": {"enum": ["a"]}},
    }
    answer = {"next": {"answer": {"route": "a"}}}
    with ScriptedServer([NO_TOOLS, say(answer)]) as server:
        assert ask(server, request(tools=TOOLS, schema=schema))["data"] == {"route": "a"}
    jsonschema.validate(answer, server.requests[1]["response_format"]["json_schema"]["schema"])


def test_a_model_that_talks_on_when_it_must_use_a_tool_is_not_heard_out():
    endless = say("On and on. " * 200).held(Hold(), after_chunks=100)
    with ScriptedServer([endless, CHOSEN]) as server:
        assert ask(server, request(tools=TOOLS, tool_choice="required"), on_text=Heard())["tool_calls"]
        server.wait_until(lambda: server.closed == 1)


def test_a_weak_model_that_is_stuck_on_one_tool_is_made_to_move_on():
    again = say({"next": {"tool": "call_researcher", "arguments": {}}})
    turns = []
    with ScriptedServer([NO_TOOLS, *[again] * 5, "At last."]) as server:
        while (reply := ask(server, request(*turns, tools=TOOLS[1:])))["tool_calls"]:
            turns += answered(reply)
    assert reply["text"] == "At last."
    assert "kept using the same tool" in reply["notes"][0]
    assert "response_format" not in server.requests[-1]


def test_a_choice_that_was_cut_off_shows_no_json_and_runs_no_call():
    rambling = say('{"next": {"answer": "On and on and', finish_reason="length")
    unfinished = say(
        '{"next": {"tool": "call_researcher", "arguments": {"input": "On and', finish_reason="length"
    )
    with ScriptedServer([NO_TOOLS, rambling, unfinished]) as server:
        assert ask(server, request(tools=TOOLS))["text"] == "On and on and"
        assert "cut off" in ask(server, request(tools=TOOLS))["tool_calls"][0]["problem"]
