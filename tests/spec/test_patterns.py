import pytest

from orchestration import BadInput
from orchestration.spec.patterns import PATTERNS
from orchestration.spec.renaming import named_in_code, rename
from tests.support.running import flow, play, python
from tests.support.scripted import say


def arrows(workflow):
    return {f"{edge.source} {edge.kind} {edge.arrow.to}" for edge in workflow.edges()}


@pytest.mark.parametrize(
    ("pattern", "expected", "path"),
    [
        ("sequential", {"a then b", "b then c"}, ["a", "b", "c"]),
        ("pipeline", {"a handoffs b", "b handoffs c"}, ["a", "b", "c"]),
        ("router", {"a handoffs b", "a handoffs c"}, ["a", "b"]),
        ("star", {"a calls b", "a calls c"}, ["a"]),
        ("mesh", {f"{x} calls {y}" for x in "abc" for y in "abc" if x != y}, ["a"]),
        ("parallel", {f"{x} then all_results" for x in "abc"}, ["a", "b", "c", "all_results"]),
        (
            "manager",
            {"a then tasks", "tasks calls b", "tasks calls c", "tasks then synthesis"},
            ["a", "tasks", "synthesis"],
        ),
        ("review_loop", {"a then b", "b then c", "c then a"}, ["a", "b", "c"]),
    ],
)
def test_a_pattern_replaces_the_arrows_among_its_nodes_and_runs(pattern, expected, path):
    workflow = flow({"a": {"calls": "c"}, "b": {}, "c": {"then": "b"}}, limits={"call_depth": 1}).wire(
        pattern
    )
    assert arrows(workflow) == expected
    assert workflow.check() == []
    assert workflow.run("x", rehearse=True).path == path


def test_a_pattern_says_what_it_needs():
    workflow = flow({"a": {}, "b": python("return 1")})
    with pytest.raises(BadInput, match="at least 2"):
        PATTERNS["star"].apply(workflow, ["a"])
    with pytest.raises(BadInput, match="b is not one"):
        PATTERNS["star"].apply(workflow, ["a", "b"])


def test_an_agent_whose_handoffs_were_replaced_need_no_longer_hand_off():
    assert flow({"a": {}, "b": {}, "c": {}}).wire("pipeline").wire("star").check() == []


def test_a_pattern_makes_no_workflow_that_is_too_large_to_open():
    with pytest.raises(BadInput, match="10,000 arrows"):
        flow({f"n{number}": {} for number in range(101)}).wire("mesh")
    with pytest.raises(BadInput, match="2,000 nodes"):
        flow({f"n{number}": {} for number in range(2000)}).wire("parallel", "n1", "n2")


def test_the_step_after_those_made_parallel_gets_all_their_answers():
    workflow = flow({key: {} for key in "abcd"}).wire("sequential").wire("parallel", "b", "c")
    result, requests = play(workflow, {"[a]": "A", "[b]": "from B", "[c]": "from C", "[d]": "D"})
    assert result.output == "D"
    assert "from B" in requests[-1].last and "from C" in requests[-1].last


def test_the_step_after_a_review_loop_gets_the_work_that_was_approved():
    workflow = flow({"writer": {}, "reviewer": {"then": "publish"}, "publish": {}})
    verdicts = [say({"approved": approved, "feedback": ""}) for approved in (False, True)]
    script = {"[writer]": ["draft 1", "draft 2"], "[reviewer]": verdicts, "[publish]": ["published"]}
    result, requests = play(workflow.wire("review_loop", "writer", "reviewer"), script)
    assert (result.output, workflow.check()) == ("published", [])
    assert "draft 2" in requests[-1].last and "draft 1" not in requests[-1].last


def test_a_synthesis_keeps_the_managers_instructions_and_its_way_of_routing():
    boss = {"instructions_file": "boss.md", "route": "first", "then": ["x", "y"]}
    workflow = flow({"boss": boss, "b": {}, "x": {}, "y": {}}, files={"boss.md": "Be brief."})
    task = {"worker": "b", "description": "Count.", "expected_output": "A number"}
    script = [say({"execution": "parallel", "tasks": [task]}), "7", "Seven", "x"]
    result, requests = play(workflow.wire("manager", "boss", "b"), script)
    assert result.path[-2:] == ["synthesis", "x"] and "Be brief." in requests[2].system


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{{ title | title }} {{ input is title }}", "{{ new | title }} {{ input is title }}"),
        ("{{ dict(title=title) }} {{ f(1, title == 2) }}", "{{ dict(title=new) }} {{ f(1, new == 2) }}"),
        (
            "answered_by in ('b', 'title') or 'title' != sender",
            "answered_by in ('b', 'new') or 'new' != sender",
        ),
        ("me == 'title' and gates | title", "me == 'new' and gates | new"),
        ("f'title {title:title} {{title}}'", "f'title {new:title} {{title}}'"),
    ],
)
def test_a_rename_follows_what_stands_for_the_node_and_nothing_that_only_looks_like_it(before, after):
    field = "task" if before.startswith("{{") else "for_each"
    renamed = rename(flow({"title": {}, "b": {field: before}}), "title", "new")
    assert renamed.nodes["b"].to_data()[field] == after


def test_a_renamed_variable_is_still_the_one_that_is_saved():
    workflow = flow({"a": {"save_as": "old", "then": "b"}, "b": {"task": "Say {{ old }}."}})
    assert "Say hello." in play(rename(workflow, "old", "new"), ["hello", "ok"])[1][1].last


def test_references_follow_a_rename_and_other_text_is_left_alone():
    task = "old {{ old.old | upper }} {{ 'old' }} {{ outputs['old'] }} {% raw %}{{ old }}{% endraw %}"
    nodes = {"old": {"then": {"to": "b", "if": "answered_by == 'old' and 'old' in old"}}, "b": {"task": task}}
    renamed = rename(flow(nodes, start="old", result="old"), "old", "new")
    assert (list(renamed.nodes), renamed.start, renamed.result) == (["new", "b"], ["new"], "new")
    assert renamed.nodes["new"].then[0].if_ == "answered_by == 'new' and 'old' in new"
    assert (
        renamed.nodes["b"].task
        == "old {{ new.old | upper }} {{ 'old' }} {{ outputs['new'] }} {% raw %}{{ old }}{% endraw %}"
    )


def test_a_manager_still_finds_a_renamed_worker():
    renamed = rename(flow({"a": {}, "b": {}}).wire("manager"), "b", "worker two")
    assert "worker two" in renamed.run("x", rehearse=True).flow()
    assert renamed.nodes["a"].output[1].fields[0].description.startswith("Who does it: worker two is")


def test_a_script_that_takes_an_answer_by_name_is_noticed():
    workflow = flow({"a": {"then": "b"}, "b": python("return a", "a")})
    assert named_in_code(workflow, "a") and not named_in_code(workflow, "b")
