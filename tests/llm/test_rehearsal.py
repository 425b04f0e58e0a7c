import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.llm.client import Models
from orchestration.llm.samples import sample
from orchestration.llm.types import Request
from tests.support.asking import Heard, answered, ask, request, tool, user

REHEARSAL = Models(rehearse=True)
HANDOFFS = [
    tool("transfer_to_tech", "something is broken"),
    tool("transfer_to_billing", "refunds and invoices"),
]


def names(reply):
    return [made["name"] for made in reply["tool_calls"]]


def test_its_text_is_labelled_streamed_repeatable_and_free():
    heard = Heard()
    reply = ask(REHEARSAL, request(speaker="Writer"), on_text=heard)
    assert reply["text"].startswith("(Rehearsal) Writer")
    assert (heard.shown(), len(heard) > 1) == (reply["text"], True)
    assert reply == ask(REHEARSAL, request(speaker="Writer"))
    assert reply["usage"] == {"input_tokens": 0, "output_tokens": 0, "cost": 0}


def test_it_uses_each_tool_once_and_then_hands_off():
    tools = [*HANDOFFS, tool("call_a"), tool("call_b")]
    first = ask(REHEARSAL, request(tools=tools))
    assert names(first) == ["call_a", "call_b"]
    assert names(ask(REHEARSAL, request(*answered(first), tools=tools))) == ["transfer_to_tech"]
    assert names(ask(REHEARSAL, request(*answered(first), tools=tools[2:]))) == []


def test_it_takes_the_handoff_that_fits_the_latest_request():
    chat = [
        user("It is broken, something crashed"),
        {"role": "assistant", "content": "Fixed"},
        user("Can I be refunded?"),
    ]
    assert names(ask(REHEARSAL, Request(chat, HANDOFFS))) == ["transfer_to_billing"]


def test_it_passes_judges_and_guardrails():
    share = {"type": "number", "minimum": 0, "maximum": 1}
    judged = {"type": "object", "properties": {"score": share, "scores": {"properties": {"tone": share}}}}
    assert ask(REHEARSAL, request(schema=judged, purpose="judge"))["data"] == {
        "score": 1,
        "scores": {"tone": 1},
    }
    guarded = {"type": "object", "properties": {"broken": {"type": "array", "items": {"enum": ["rude"]}}}}
    assert ask(REHEARSAL, request(schema=guarded, purpose="guardrail"))["data"] == {"broken": []}


def bounded(kind, low, width, exclusive):
    lowest, highest = ("exclusiveMinimum", "exclusiveMaximum") if exclusive else ("minimum", "maximum")
    return {"type": kind, lowest: low, highest: low + width}


schemas = st.recursive(
    st.one_of(
        st.builds(
            bounded,
            st.sampled_from(["integer", "number"]),
            st.integers(-9, 9),
            st.integers(2, 9),
            st.booleans(),
        ),
        st.integers(0, 50).map(
            lambda length: {"type": "string", "minLength": length, "maxLength": length + 1}
        ),
        st.sampled_from(
            [{}, {"type": "boolean"}, {"type": ["null", "string"]}, {"enum": [1, "b"]}, {"const": 3}]
        ),
        st.just({"type": "integer", "multipleOf": 5, "minimum": 11}),
    ),
    lambda inner: st.one_of(
        st.builds(
            lambda item, count: {"type": "array", "items": item, "minItems": count, "maxItems": count + 1},
            inner,
            st.integers(0, 4),
        ),
        st.dictionaries(st.sampled_from("abc"), inner).map(
            lambda parts: {"type": "object", "properties": parts, "required": [*parts]}
        ),
        inner.map(lambda part: {"anyOf": [{"type": "null"}, part]}),
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(schemas, st.booleans())
def test_made_up_values_fit_their_schema(schema, highest):
    assert jsonschema.Draft202012Validator(schema).is_valid(sample(schema, "", highest=highest))


@pytest.mark.parametrize(
    "children",
    [
        {"type": "array", "items": {"$ref": "#/$defs/Tree"}},
        {"anyOf": [{"$ref": "#/$defs/Tree"}, {"type": "null"}]},
    ],
)
def test_a_schema_that_refers_to_itself_ends(children):
    tree = {"type": "object", "properties": {"children": children}, "required": ["children"]}
    schema = {"$ref": "#/$defs/Tree", "$defs": {"Tree": tree}}
    jsonschema.validate(sample(schema, ""), schema)
