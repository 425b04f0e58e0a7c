import re

import pytest
from django.core.cache import cache

from designer.accounts.models import Membership
from designer.workflows.edits import conditions
from designer.workflows.edits.slots import Slot
from designer.workflows.examples import examples
from orchestration.formats import yaml_file
from orchestration.spec import NODE_TYPES, Http
from orchestration.spec.patterns import PATTERNS


def paths_in(answer):
    return set(re.findall(r'data-(?:field|path)="([^"]*)"', answer["panel"]))


def settings_in(slot):
    for child in slot.children():
        # A simulation's settings show only in one, where tests/episodes looks for them.
        if child.setting.widget != "hidden" and child.step not in (
            "kind",
            "simulation",
            "reward",
            "allowed_moves",
        ):
            yield child.path
            if child.shape.kind == "part" and not child.shape.or_text:
                yield from settings_in(child)


@pytest.mark.parametrize("kind", ["", *NODE_TYPES])
def test_every_setting_of_the_spec_is_in_the_panel(open_tab, kind):
    tab = open_tab(f"nodes: {{it: {{kind: {kind or 'agent'}}}}}")
    part = tab.spec.nodes["it"] if kind else tab.spec
    shown = paths_in(tab.do("look", *["it"] * bool(kind)))
    if isinstance(part, Http):
        shown |= paths_in(tab.set("it", "action", "search"))
    assert set(settings_in(Slot.root(part))) - shown == set()


def test_every_example_can_be_opened_node_by_node_and_arrow_by_arrow(open_tab):
    assert len(examples()) >= 12
    for example in examples().values():
        tab = open_tab(yaml_file.dump(example.spec))
        for node_id in example.spec.nodes:
            assert "name" in paths_in(tab.do("look", node_id))
        for edge in example.spec.edges():
            assert "when" in paths_in(tab.do("look", edge=edge.id))


def test_nested_fields_are_added_filled_in_and_removed(tab):
    assert tab.do("add_entry", "tech", path="output")["focus"] == "output.0"
    tab.set("tech", "output.0.type", "list")
    tab.do("add_entry", "tech", path="output.0.fields")
    tab.set("tech", "output.0.fields.0.name", "step")
    assert tab.spec.nodes["tech"].output[0].fields[0].name == "step"
    assert tab.send("set", "tech", path="output.0.name", values=[""])["refused"] == "“Name” cannot be empty."
    tab.do("remove_entry", "tech", path="output.0")
    assert tab.spec.nodes["tech"].output == []


def test_an_emptied_quality_check_is_off_again(tab):
    tab.set("tech", "gate.contains", "sorry\n\nthanks\n")
    assert tab.spec.nodes["tech"].gate.contains == ["sorry", "thanks"]
    tab.set("tech", "gate.contains", "")
    assert tab.spec.nodes["tech"].gate is None


def test_choosing_another_model_for_one_agent_leaves_the_others_alone(tab, local_model):
    tab.set("tech", "model", "local\tlarge")
    assert [(name, preset.model) for name, preset in tab.spec.models.items()] == [
        ("main", "small"),
        ("large", "large"),
    ]
    tab.set("", "models.0.fallbacks", "large")
    tab.set("", "models.1!", "Clever")
    assert (tab.spec.nodes["tech"].model, tab.spec.models["main"].fallbacks) == ("Clever", ["Clever"])
    assert "already one called" in tab.send("set", path="models.1!", values=["main"])["refused"]
    tab.do("make_first", path="models.1")
    tab.do("remove_entry", path="models.0")
    assert (list(tab.spec.models), tab.spec.nodes["tech"].model, tab.spec.models["main"].fallbacks) == (
        ["main"],
        "",
        [],
    )


def test_a_reserved_extra_parameter_is_refused(tab):
    tab.do("add_entry", path="models")
    tab.do("add_entry", path="models.0.extra")
    assert (
        "cannot be an extra parameter"
        in tab.send("set", path="models.0.extra.0!", values=["api_base"])["refused"]
    )


@pytest.mark.parametrize(
    ("texts", "value"),
    [
        (["text", "12"], "12"),
        (["number", " 12 "], 12),
        (["no", ""], False),
        (["list", "a\nb"], ["a", "b"]),
        (["data", '{"a": 1}'], {"a": 1}),
    ],
)
def test_a_variable_takes_any_kind_of_value(tab, texts, value):
    tab.do("add_entry", path="variables")
    tab.set("", "variables.0", *texts)
    assert repr(tab.spec.variables) == repr({"variable_1": value})


def test_an_inputs_name_follows_its_label_unless_someone_chose_it(tab):
    tab.do("add_entry", path="inputs")
    for label in ("Ord", "", "Order no."):
        tab.set("", "inputs.1.label", label)
    tab.set("", "inputs.0.label", "Client")
    assert list(tab.spec.inputs) == ["customer", "order_no"]
    tab.set("", "inputs.0!", "client")
    assert "{{ client }}" in tab.spec.nodes["tech"].instructions
    assert "letters, digits" in tab.send("set", path="inputs.0!", values=["my client"])["refused"]


@pytest.mark.parametrize(
    ("name", "node_id"),
    [
        ("Café crème", "cafe_creme"),
        ("Tech", "tech_2"),
        ("Input", "input_2"),
        ("Str", "str_2"),
        ("Customer", "customer_2"),
        ("2nd look", "n2nd_look"),
        ("Возврат", "billing"),
    ],
)
def test_an_id_follows_its_name_and_never_takes_one_in_use(tab, name, node_id):
    assert tab.set("billing", "name", name)["selection"]["nodes"] == [node_id]
    assert tab.spec.nodes["triage"].handoffs[1].to == node_id


def test_an_id_that_a_script_reads_is_kept(open_tab):
    tab = open_tab("nodes: {a: {then: [b]}, b: {kind: python, code: 'def main(a): return a'}}")
    tab.set("a", "name", "Author")
    assert list(tab.spec.nodes) == ["a", "b"]


@pytest.mark.parametrize("test", conditions.TESTS)
@pytest.mark.parametrize("subject", ["output", "writer['a b']"])
def test_a_condition_reads_back_into_the_menus_that_built_it(test, subject):
    value = {"text": 'it\'s "{v}" \\ 退款', "number": "-2.5", "": ""}[conditions.TESTS[test].takes]
    clauses = [conditions.Clause(subject, test, value), conditions.Clause("input", "contains", "x")]
    assert conditions.read(conditions.write(clauses, "or"), ["input", "output", subject]) == (clauses, "or")


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_on_an_empty_drawing_brings_its_own_agents(open_tab, name):
    tab = open_tab("nodes: {}")
    tab.do("pattern", name=name)
    assert len(tab.spec.nodes) >= 2 and list(tab.spec.edges())


def test_the_first_node_can_be_drawn_from_start_and_start_can_be_moved(tab):
    tab.do("connect", "__start__", "billing")
    assert tab.spec.starts == ["triage", "billing"]
    tab.do("delete", edge="start:0:__start__")
    assert "has to start somewhere" in tab.send("delete", edge="start:0:__start__")["refused"]
    tab.do("insert", edge="start:0:__start__", kind="person")
    assert (tab.spec.starts, tab.spec.nodes["person"].then[0].to) == (["person"], "billing")
    tab.do("delete", "person")
    assert tab.spec.starts == ["billing"]


DESK = "nodes: {draft: {then: [approve]}, approve: {kind: person}, send: {}}"


def test_an_arrow_back_from_an_approval_is_for_a_rejection_and_one_onward_is_not(open_tab):
    tab = open_tab(DESK)
    for target in ("draft", "send"):
        tab.do("connect", "approve", target, arrow="then")
    assert [arrow.rejected for arrow in tab.spec.nodes["approve"].then] == [True, False]


def test_a_person_is_asked_for_the_question_first(open_tab):
    panel = open_tab(DESK).do("look", "approve")["panel"]
    assert panel.index('data-field="ask"') < panel.index('data-field="description"')
    assert "good at" not in panel


@pytest.mark.parametrize(("node", "decides"), [("{", False), ("{kind: decision, choose: Which, ", True)])
def test_an_arrows_words_are_called_a_label_where_nobody_chooses_by_them(open_tab, node, decides):
    tab = open_tab("nodes: {a: " + node + "then: [b]}, b: {}}")
    assert ("It decides nothing" not in tab.do("look", edge="then:0:a")["panel"]) == decides


def test_repeating_over_an_agents_answer_makes_it_answer_with_a_list(open_tab):
    tab = open_tab("nodes: {plan: {then: [work]}, work: {}}")
    assert "The formula below" not in tab.set("work", "for_each.in", "plan")["panel"]
    assert tab.spec.nodes["work"].for_each.in_ == "plan['items']"
    assert [field.type for field in tab.spec.nodes["plan"].output] == ["list"]


@pytest.mark.parametrize("kind", ["", *NODE_TYPES])
def test_a_panel_is_the_same_whatever_was_shown_before(open_tab, kind):
    def panel(tab):
        return tab.do("look", *["it"] * bool(kind))["panel"]

    node = f"it: {{kind: {kind or 'agent'}}}"
    panel(
        open_tab(
            f"{{models: {{theirs: {{}}}}, inputs: {{secret_plan: {{}}}}, nodes: {{{node}, other: {{}}}}}}"
        )
    )
    tab = open_tab(f"nodes: {{{node}}}")
    Membership.objects.update(role="viewer")
    panel(tab)
    Membership.objects.update(role="editor")

    after_the_others = panel(tab)
    cache.clear()
    assert after_the_others == panel(tab)
