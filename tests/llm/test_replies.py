import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.llm.assembly import MAX_REPLY, Assembly
from orchestration.llm.reading import NOTHING, find_json
from tests.support.asking import VERDICT, Heard, answered, ask, failure_of, request, tool
from tests.support.scripted import Scripted, ScriptedServer, call, raw_call, say

TOOLS = [tool("transfer_to_billing"), tool("call_researcher")]


def streamed_calls(*pieces):
    events = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    with ScriptedServer([say("", events=(*events, "[DONE]"))]) as server:
        return ask(server, request(tools=TOOLS), on_text=Heard())["tool_calls"]


def piece(arguments, name=None, **identity):
    return {"function": {"name": name, "arguments": arguments}, **identity}


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece('{"x": "o', "a", id="1", index=0),
            piece('ne"}', index=0),
            piece('{"x": "t', "b", id="2", index=0),
            piece('wo"}', index=0),
        ],
        [
            piece('{"x": "o', "a", id="1", index=0),
            piece('{"x": "t', "b", id="2", index=1),
            piece('ne"}', index=0),
            piece('wo"}', index=1),
        ],
        [
            piece('{"x": "o', "a", id="1"),
            piece('{"x": "t', "b", id="2"),
            piece('ne"}', id="1"),
            piece('wo"}', id="2"),
        ],
        [piece('{"x": "one"}', "a"), piece({"x": "two"}, "b")],
        [
            piece('{"x": "o', "a", id="1", index=0),
            piece('ne"}', "a", id="1", index=0),
            piece('{"x": "two"}', "b", id="1", index=1),
        ],
    ],
    ids=["one index", "interleaved", "no index", "no id", "one id, repeated name"],
)
def test_streamed_calls_are_told_apart(pieces):
    calls = streamed_calls(*pieces)
    assert [(made["name"], made["arguments"]) for made in calls] == [("a", {"x": "one"}), ("b", {"x": "two"})]
    assert len({made["id"] for made in calls} - {""}) == 2


@pytest.mark.parametrize(
    "arguments", ['{"x": "unfinish', "[1]", '{"a": 1}{"b": 2}', '{"x": "\\ud800"}', "[" * 5000]
)
def test_unreadable_arguments_are_never_a_valid_call(arguments):
    with ScriptedServer([raw_call("call_researcher", arguments), "Sorry."]) as server:
        reply = ask(server, request(tools=TOOLS))
        ask(server, request(*answered(reply), tools=TOOLS))
    assert reply["tool_calls"][0]["problem"]
    assert server.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"] == "{}"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab <>/\n", max_size=20), st.text("ab<think>\n", max_size=20), st.integers(1, 12))
def test_thinking_is_set_apart_however_the_text_is_cut(thought, answer, size):
    answer, heard = "A" + answer, Heard()
    text = f"\n<think>{thought}</think>\n\n{answer}"
    assembly = Assembly(heard.__call__)
    for start in range(0, len(text), size):
        assembly.add({"choices": [{"delta": {"content": text[start : start + size]}}]})
    assembly.add({"done": True})
    assembly.finish()
    assert (assembly.thinking, assembly.text) == (thought.strip(), answer)
    assert (heard.shown("thinking"), heard.shown()) == (thought, answer)


@pytest.mark.parametrize(
    ("reply", "thinking", "text"),
    [
        (say("Yes.", thinking="Hm."), "Hm.", "Yes."),
        (say("Hm.\n</think>\n\nYes."), "Hm.", "Yes."),
        (say("<think>Never ends"), "Never ends", ""),
        (say("Close it with </think> or <think>."), "", "Close it with </think> or <think>."),
        (say("<th"), "", "<th"),
        (say("    indented code"), "", "    indented code"),
    ],
)
def test_the_listener_ends_with_the_answer_and_no_thinking(reply, thinking, text):
    heard = Heard()
    with ScriptedServer([reply.chunked(2)]) as server:
        got = ask(server, on_text=heard)
    assert (got["thinking"], got["text"], heard.shown()) == (thinking, text, text)


def test_signatures_and_reasoning_go_back_only_to_the_model_that_made_them():
    signed = {"google": {"thought_signature": "abc"}}
    made = {"id": "1", "function": {"name": "call_researcher", "arguments": "{}"}, "extra_content": signed}
    events = ({"choices": [{"delta": {"reasoning_content": "Hm.", "tool_calls": [made]}}]}, "[DONE]")
    with ScriptedServer([say("", events=events), "Same.", "Other."]) as server:
        turn = answered(ask(server, request(tools=TOOLS), on_text=Heard()))
        ask(server, request(*turn, tools=TOOLS))
        ask(server, request(*turn, tools=TOOLS), model="other")
    same, other = server.requests[1].messages[2], json.dumps(server.requests[2])
    assert (same["reasoning_content"], same["tool_calls"][0]["extra_content"]) == ("Hm.", signed)
    assert same.keys() == {"role", "content", "tool_calls", "reasoning_content"}
    assert "abc" not in other
    assert "Hm." not in other


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "transfer_to_billing", "arguments": {"input": "x"}}',
        '```json\n{"name": "transfer_to_billing", "parameters": {"input": "x"}}\n```',
        '<tool_call>\n{"name": "transfer_to_billing", "arguments": "{\\"input\\": \\"x\\"}"}\n</tool_call>',
    ],
)
def test_a_reply_that_is_nothing_but_a_written_call_is_taken_as_one(text):
    heard = Heard()
    with ScriptedServer([text]) as server:
        reply = ask(server, request(tools=TOOLS), on_text=heard)
    assert [(made["name"], made["arguments"]) for made in reply["tool_calls"]] == [
        ("transfer_to_billing", {"input": "x"})
    ]
    assert reply["text"] == heard.shown() == ""
    assert "as text" in reply["notes"][0]


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ('I could send {"name": "transfer_to_billing", "arguments": {}}.', True),
        ('{"name": "transfer_to_legal"}', False),
    ],
)
def test_any_other_written_call_stays_text(text, warned):
    with ScriptedServer([text]) as server:
        reply = ask(server, request(tools=TOOLS))
    assert (reply["text"], reply["tool_calls"], "notes" in reply) == (text, [], warned)


def test_json_is_found_past_thinking_fences_and_backticks():
    chosen = {"route": "support", "reason": "it says ```error``` and {more}"}
    text = f'<think>Maybe {{"route": "sales"}}</think>Here:\n```json\n{json.dumps(chosen)}\n```\nDone.'
    heard = Heard()
    with ScriptedServer([text]) as server:
        assert ask(server, request(schema=VERDICT), on_text=heard)["data"] == chosen
    assert heard.shown() == ""


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('First {"a": 1}, but in the end {"a": 2}, see [1].', {"a": 2}),
        ('{"a": "two\nlines"}', {"a": "two\nlines"}),
        ("null", None),
        ('{"a": {"b": 1}, "cut', NOTHING),
        ("No JSON {here}.", NOTHING),
        ('{"' * 100_000, NOTHING),
    ],
    ids=range(6),
)
def test_json_among_words(text, found):
    assert find_json(text) == found


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        (say(" "), "empty answer"),
        (say("Once upon", finish_reason="length"), "cut off"),
        (say("", finish_reason="content_filter"), "content filter"),
    ],
)
def test_an_unsatisfying_ending_is_noted(reply, note):
    with ScriptedServer([reply]) as server:
        assert note in ask(server)["notes"][0]


def test_empty_text_beside_a_call_is_not_noted():
    with ScriptedServer([call("call_researcher")]) as server:
        assert "notes" not in ask(server, request(tools=TOOLS))


@pytest.mark.parametrize("on_text", [None, Heard()])
def test_a_reply_past_the_size_limit_is_refused(on_text):
    with ScriptedServer([say("x" * (MAX_REPLY + 1)).chunked(100_000)]) as server:
        assert "too large" in str(failure_of(server, on_text=on_text))


def test_a_server_that_ignores_streaming_still_reaches_the_listener_with_its_sources():
    cited = [{"type": "url_citation", "url_citation": {"url": "https://example.com/a", "title": "A page"}}]
    heard = Heard()
    with ScriptedServer(
        [Scripted(body={"choices": [{"message": {"content": "Found.", "annotations": cited}}]})]
    ) as server:
        reply = ask(server, request(web_search=True), on_text=heard)
    assert reply["text"] == heard.shown() == "Found.\n\nSources:\n- A page <https://example.com/a>"
    assert "web_search_options" in server.requests[0]


@pytest.mark.parametrize("on_text", [None, Heard()], ids=["whole", "streamed"])
def test_half_of_an_emoji_is_marked_as_lost(on_text):
    with ScriptedServer([say("Bye 👋\ud83d", thinking="Hm \ud83d")]) as server:
        reply = ask(server, on_text=on_text)
    assert (reply["text"], reply["thinking"]) == ("Bye 👋\ufffd", "Hm \ufffd")
