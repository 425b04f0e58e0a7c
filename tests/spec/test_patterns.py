import pytest

from orchestration import BadInput
from orchestration.spec.patterns import PATTERNS
from orchestration.spec.renaming import named_in_code, rename
from tests.support.running import flow, python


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


def test_a_script_that_takes_an_answer_by_name_is_noticed():
    workflow = flow({"a": {"then": "b"}, "b": python("return a", "a")})
    assert named_in_code(workflow, "a") and not named_in_code(workflow, "b")
