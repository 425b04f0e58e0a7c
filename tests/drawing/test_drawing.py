import itertools
import random
import re
import struct
import sys
from xml.etree import ElementTree

import pygraphviz
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.drawing import dot_process, images, ranks
from orchestration.drawing.layout import Box
from orchestration.drawing.svg import draw, draw_node
from orchestration.spec.checks import check
from orchestration.spec.workflow import NODE_TYPES, WorkflowSpec

AWKWARD_NAMES = [
    *("Step 2: Review", "Files in D:\\", 'say "hi"', "<draft>", "R&D", "a\\Nb", "&amp;", "two  spaces"),
    *(
        "قسم الفواتير",
        "技术支持与故障排除部门的高级专家",
        "Senior reviewer of refunds, invoices and disputed charges",
    ),
]


def workflow(nodes, **more):
    return WorkflowSpec.model_validate({"nodes": nodes, **more})


def having(svg, attribute):
    return {each.get(attribute): each for each in ElementTree.fromstring(svg).iter() if each.get(attribute)}


def part(element, style):
    return next(each for each in element.iter() if style in each.get("class", "").split())


def words(element, style):
    return "".join(part(element, style).itertext())


def boxes(drawn):
    cards = having(draw(drawn), "data-node")
    return {key: Box(*map(float, card.get("transform")[10:-1].split())) for key, card in cards.items()}


def assert_apart(placed):
    assert [pair for pair in itertools.combinations(placed.values(), 2) if pair[0].overlaps(pair[1])] == []


def tangle(count, seed=0, **more):
    chance = random.Random(seed)
    nodes = {f"n{n}": {"then": [f"n{chance.randrange(count)}" for _ in range(n % 4)]} for n in range(count)}
    return workflow(nodes, **more)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_and_labels_draw_as_typed(name):
    drawn = workflow({"a": {"handoffs": [{"to": name, "when": name}]}, name: {}})
    for svg in (draw(drawn), images.to_svg(drawn)):
        cards = having(svg, "data-node")
        assert list(cards) == ["a", name]
        assert words(cards[name], "name") == name
        assert (
            having(svg, "data-edge")["handoffs:0:a"].findtext("{*}title") == f"a hands off to {name}: {name}"
        )


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_graphviz_reads_the_dot_export_as_typed(name):
    dot = images.to_dot(workflow({"a": {"calls": [{"to": name, "when": name}]}, name: {}}))
    rendered = ElementTree.fromstring(pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot"))
    texts = [each.text.replace("\xa0", " ") for each in rendered.findall(".//{*}text")]
    assert sorted(texts) == sorted(["Start", "a", name, name])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(max_size=300))
def test_any_text_gives_well_formed_svg(text):
    node = {"name": text, "description": text, "then": [{"to": "a", "if": text}]}
    assert list(having(draw(workflow({"a": node}, name=text), badges={"a": text}), "data-node")) == ["a"]


def test_a_name_too_long_for_its_card_is_whole_in_its_tooltip():
    name = "very long " * 30
    card = having(draw(workflow({"a": {"name": name}})), "data-node")["a"]
    assert words(card, "name").endswith("…")
    assert card.findtext("{*}title").startswith(name)


@pytest.mark.parametrize("kind", NODE_TYPES)
def test_every_kind_has_a_card_that_the_keyboard_reaches(kind):
    card = having(draw(workflow({"a": {"kind": kind, "name": "First"}})), "data-node")["a"]
    assert card.get("tabindex") == "0"
    assert card.findtext("{*}title").startswith(f"First, {NODE_TYPES[kind].noun}\n")
    assert words(card, "about") and words(card, "facts")


def test_an_empty_workflow_shows_start():
    assert list(having(draw(WorkflowSpec()), "data-start")) == ["__start__"]


def test_an_arrow_to_nobody_ends_at_a_placeholder_and_counts_as_a_problem():
    drawn = workflow({"a": {"instructions": "Help.", "then": ["gone", "__start__"]}}, start=["a", "lost"])
    problems = check(drawn)
    svg = draw(drawn, problems=problems)
    assert set(having(svg, "data-missing")) == {"gone", "lost"}
    assert len(having(svg, "data-edge")) == 4
    assert words(having(svg, "data-node")["a"], "problems") == str(sum(each.node == "a" for each in problems))


@pytest.mark.parametrize("direction", ["LR", "TB"])
def test_steps_follow_the_direction_and_branches_keep_file_order(direction):
    placed = boxes(workflow({"a": {"then": ["b", "c"]}, "b": {}, "c": {}}, direction=direction))
    along, across = (0, 1) if direction == "LR" else (1, 0)
    assert placed["a"][along] < placed["b"][along] == placed["c"][along]
    assert placed["b"][across] < placed["c"][across]


@pytest.mark.parametrize("seed", range(12))
def test_cards_never_overlap(seed):
    assert_apart(boxes(tangle(3 + 3 * seed, seed, direction=["LR", "TB"][seed % 2])))


@pytest.mark.parametrize(("count", "direction"), [(4, "LR"), (7, "TB"), (12, "LR"), (30, "LR"), (30, "TB")])
def test_a_mesh_is_drawn_with_every_arrow_and_no_overlap(count, direction):
    ids = [f"n{n}" for n in range(count)]
    mesh = workflow({key: {"handoffs": [to for to in ids if to != key]} for key in ids}, direction=direction)
    assert_apart(boxes(mesh))
    assert len(having(draw(mesh), "data-edge")) == count * (count - 1) + 1


def test_editing_text_never_lays_out_again():
    before = boxes(workflow({"a": {"then": ["b"]}, "b": {}}))
    layouts = ranks.arrange.cache_info().misses
    after = boxes(
        workflow({"a": {"name": "Long " * 20, "then": [{"to": "z", "when": "ever " * 30}]}, "z": {}})
    )
    assert ranks.arrange.cache_info().misses == layouts
    assert list(after.values()) == list(before.values())


def test_a_card_stays_where_it_was_put_and_only_those_it_covers_move():
    nodes = {"a": {"then": ["b", "c"]}, "b": {"then": ["d"]}, "c": {}, "d": {}}
    tidy = boxes(workflow(nodes))
    placed = boxes(workflow({**nodes, "d": {"position": [tidy["b"].x + 5, tidy["b"].y]}}))
    assert placed["d"] == Box(tidy["b"].x + 5, tidy["b"].y)
    assert (placed["a"], placed["c"]) == (tidy["a"], tidy["c"])
    assert_apart(placed)


def test_arrows_follow_a_card_that_was_moved():
    svg = draw(workflow({"a": {"then": ["b"]}, "b": {"position": [900, -700]}}))
    tip = part(having(svg, "data-edge")["then:0:a"], "head").get("d")
    assert [float(number) for number in re.findall(r"-?[\d.]+", tip)[:2]] == [899, -654]


def test_one_card_is_drawn_as_in_the_whole():
    drawn = tangle(6)
    options = {"problems": check(drawn), "marks": {"n3": "changed"}, "editable": True}
    assert draw_node(drawn, "n3", **options) in draw(drawn, **options)


def test_the_largest_workflow_is_drawn():
    assert len(set(boxes(tangle(2000)).values())) == 2000


def test_a_large_layout_runs_in_another_process(monkeypatch, caplog):
    monkeypatch.delattr(dot_process, "run_dot")
    monkeypatch.setattr(ranks, "DEADLINE_SECONDS", 60)
    assert_apart(boxes(tangle(200, seed=1)))
    assert caplog.text == ""


def test_a_layout_past_its_deadline_falls_back(monkeypatch, caplog):
    monkeypatch.setattr(ranks, "DEADLINE_SECONDS", 0.001)
    placed = boxes(tangle(600, seed=2))
    assert "a simpler one is used" in caplog.text
    assert len(placed) == 600
    assert_apart(placed)
    caplog.clear()
    monkeypatch.setattr(ranks, "DEADLINE_SECONDS", 60)
    assert len(boxes(tangle(200, seed=3))) == 200
    assert caplog.text == ""


def test_images_stand_alone():
    drawn = tangle(3)
    svg, png = images.to_svg(drawn), images.to_png(drawn)
    root = ElementTree.fromstring(svg)
    assert "var(" not in svg and ".drawing .box { fill: #ffffff" in svg
    assert png.startswith(b"\x89PNG")
    assert "resvg_py" not in sys.modules, "It would hold up every other thread while it works."
    assert struct.unpack(">II", png[16:24]) == (2 * int(root.get("width")), 2 * int(root.get("height")))
