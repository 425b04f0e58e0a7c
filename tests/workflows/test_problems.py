import html
import json
import re

import pytest

MENDABLE = {
    "unreachable": "nodes: {a: {instructions: A}, b: {instructions: B}}",
    "no way to finish": "nodes: {a: {instructions: A, must_hand_off: true}}",
    "an arrow to nobody": "nodes: {a: {instructions: A, then: [gone]}}",
    "unknown name": "nodes: {a: {instructions: '{{ topic }}'}}",
    "unknown preset": "nodes: {a: {instructions: A, gate: {judge: Good, model: gone}}}",
    "no way out": "nodes: {a: {instructions: A, then: [b]}, b: {instructions: B, then: [a]}}",
    "the reviewer's remarks as the result": "nodes: {a: {instructions: A, then: [b]}, "
    "b: {instructions: B, then: [{to: a, if: \"'no' in output\"}]}}",
    "no model": "models: {m: {connection: gone, model: x}}\nnodes: {a: {instructions: A}}",
}


@pytest.mark.parametrize("source", MENDABLE.values(), ids=MENDABLE)
def test_one_click_mends_it(open_tab, local_model, source):
    tab = open_tab(source)
    remedy = re.search(r'class="link remedy" data-do="([^"]*)"', tab.do("look")["problems"])
    command = json.loads(html.unescape(remedy[1]))
    assert tab.do(command.pop("op"), **command)["problems"].strip() == ""


def test_a_workspace_without_a_model_is_told_once_and_offered_one(tab):
    problems = tab.do("look")["problems"]
    assert problems.count("none is set up yet") == 1
    assert "/connections/new?next=" in problems


@pytest.mark.parametrize(
    ("first", "is_told"), [("{handoffs: [billing]}", True), ("{then: [billing]}", False)]
)
def test_a_limit_on_an_arrow_that_does_not_count_the_repeats_is_pointed_out(open_tab, first, is_told):
    tab = open_tab(f"""
        nodes:
          triage: {first}
          billing: {{then: [approve]}}
          approve: {{kind: person, then: [{{to: billing, rejected: true, loop: 2}}]}}
    """)
    assert ("Set the limit on that one" in tab.do("look")["problems"]) == is_told
