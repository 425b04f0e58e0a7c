import pytest
from pydantic import ValidationError

from orchestration import Preset, Workflow
from orchestration.assets import folder
from orchestration.spec import MAX_NODES, START
from orchestration.spec.checks import check, check_with_included, refusal
from orchestration.spec.names import names_for
from tests.support.running import constant, flow, python


@pytest.mark.parametrize(
    ("nodes", "settings", "expected", "words"),
    [
        (
            {"a": {"handoffs": ["biling"]}, "billing": {}},
            {},
            ("error", "unknown_node", "a"),
            "Did you mean “billing”?",
        ),
        ({"a": {}}, {"start": "b"}, ("error", "unknown_node", None), "starts at “b”"),
        ({"a": {}, "b": {}}, {}, ("warning", "unreachable", "b"), "never runs"),
        (
            {"a": {"task": "{{ custmer }}"}},
            {"inputs": {"customer": {}}},
            ("error", "unknown_name", "a"),
            "“customer”",
        ),
        (
            {"a": {"task": "{{ b }}", "then": "b"}, "b": {}},
            {},
            ("error", "not_earlier", "a"),
            "does not come before",
        ),
        ({"a": {"task": "{{ oops"}}, {}, ("error", "bad_template", "a"), "{% raw %}"),
        (
            {"a": {"then": {"to": "b", "if": "output ="}}, "b": {}},
            {},
            ("error", "bad_code", "a"),
            "not valid Python",
        ),
        ({"a": {"model": "fats"}}, {"models": {"fast": {}}}, ("error", "unknown_preset", "a"), "“fast”"),
        (
            {"a": {"handoffs": "b"}, "b": python("return 1")},
            {},
            ("error", "wrong_arrow", "a"),
            "Only an agent",
        ),
        ({"a": {"calls": "a"}}, {}, ("error", "wrong_arrow", "a"), "itself"),
        ({"a": {"then": "b"}, "b": {"then": "a"}}, {}, ("warning", "endless_loop", "b"), "no way out"),
        ({"a": {"guardrails": ["medecine"]}}, {}, ("error", "incomplete", "a"), "“medicine”"),
        ({"a": python("return x", "x")}, {}, ("error", "unknown_name", "a"), "“x”"),
        ({"a": {"kind": "python", "code": "print(1)"}}, {}, ("error", "bad_code", "a"), "def main("),
        ({"a": python("return input", "input, /")}, {}, ("error", "bad_code", "a"), "Remove the “/”"),
        ({"a": {"kind": "program"}}, {}, ("error", "incomplete", "a"), "command"),
        ({"a": {}}, {"preamble_file": "p.md"}, ("error", "incomplete", None), "“p.md” is not part"),
        (
            {"a": {}},
            {"preamble_file": "p.md", "files": {"p.md": "{{ oops"}},
            ("error", "bad_template", None),
            "double braces",
        ),
        (
            {"a": {}},
            {"preamble_file": "p.md", "files": {"p.md": "{{ oops }}"}},
            ("warning", "unknown_name", None),
            "“oops”",
        ),
        (
            {"a": {"kind": "mcp", "command": "notes", "arguments": {"filter": {"tags": ["{{ oops }}"]}}}},
            {},
            ("error", "unknown_name", "a"),
            "“oops”",
        ),
        (
            {"a": {"kind": "workflow", "workflow": {}, "outputs": {"x": "{{ oops"}}},
            {},
            ("error", "bad_template", "a"),
            "double braces",
        ),
        (
            {"a": {"handoffs": ["b", "c"]}, "b": {}, "c": {}},
            {"teamwork": {"final_agent": "c"}},
            ("error", "no_finish", "b"),
            "Only c",
        ),
        (
            {"a": {"handoffs": "b", "must_hand_off": True}, "b": {"handoffs": "a", "must_hand_off": True}},
            {},
            ("warning", "no_finish", "a"),
            "nobody can answer",
        ),
    ],
)
def test_a_problem_names_its_node_and_the_remedy(nodes, settings, expected, words):
    first = check(flow(nodes, **settings))[0]
    assert (first.severity, first.code, first.node) == expected
    assert words in first.message


def test_an_unfinished_node_that_no_run_reaches_does_not_stop_the_run():
    assert {problem.severity for problem in check(flow({"a": {}, "b": {"kind": "program"}}))} == {"warning"}


def test_problems_inside_a_sub_workflow_are_found():
    workflow = flow({"sub": {"kind": "workflow", "workflow": {"nodes": {"x": {"kind": "program"}}}}})
    assert check_with_included(workflow) == [("error", "sub: x: Give a command or a script to run.")]


def test_a_sub_workflows_required_input_is_missed_unless_it_is_given_or_a_caller_fills_it_in():
    inner = {"inputs": {"city": {}, "units": {"default": "C"}}, "nodes": {"x": constant(1)}}
    step = {"kind": "workflow", "workflow": inner}
    (problem,) = check(flow({"sub": step}))
    assert "needs “city”" in problem.message
    assert check(flow({"sub": {**step, "inputs": {"city": "Oslo"}}})) == []
    assert check(flow({"a": {"calls": "sub"}, "sub": step})) == []


def test_a_workflow_built_in_python_is_checked_with_the_files_that_its_run_would_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workflow = flow({"a": {"task_file": "task.md"}}, preamble_file="task.md")
    assert [problem.field for problem in workflow.check()] == ["preamble_file", "task_file"]
    (tmp_path / "task.md").write_text("Answer {{ input }}.")
    assert workflow.check() == []
    assert "gone.yaml" in flow({"a": {"kind": "workflow", "workflow": "gone.yaml"}}).check()[0].message


def test_a_step_sees_its_ancestors_whoever_answered_for_them_and_its_own_loop():
    nodes = {
        "a": {"handoffs": "h", "then": "b"},
        "h": {},
        "b": {"calls": "c", "then": "d"},
        "c": {},
        "d": {"then": {"to": "b", "if": "d"}},
        "x": {},
    }
    offered = {available.name for available in names_for(flow(nodes), "c")}
    assert offered == {"input", "previous", "a", "h", "b", "d"}


def test_a_refused_arrow_says_why():
    workflow = flow({"a": {"calls": "b"}, "b": python("return 1")})
    assert refusal(workflow, "a", "then", "b") is None
    assert refusal(workflow, "a", "calls", "b") == "a already calls b."
    assert "Only an agent" in refusal(workflow, "b", "calls", "a")
    assert "Start" in refusal(workflow, "a", "then", START)


@pytest.mark.parametrize("key", ["model", "messages", "tools", "api_key", "API_BASE", "extra_headers"])
def test_reserved_parameters_are_refused_when_saved(key):
    with pytest.raises(ValidationError, match="cannot be an extra parameter"):
        Preset(extra={key: "x"})


def test_too_many_nodes_are_refused():
    with pytest.raises(ValidationError, match="at most 2,000 nodes"):
        Workflow(nodes={f"n{number}": {} for number in range(MAX_NODES + 1)})


def test_guardrails_can_be_written_in_groups():
    grouped = {
        "enabled": ["medicine", "violence"],
        "disabled": ["violence"],
        "custom": {"legal": "No legal advice."},
    }
    assert flow({"a": {"guardrails": grouped}}).nodes["a"].to_data()["guardrails"] == [
        "medicine",
        {"name": "legal", "rule": "No legal advice."},
    ]


@pytest.mark.parametrize(
    "path", sorted((folder("fixtures") / "workflows").glob("*.yaml")), ids=lambda path: path.stem
)
def test_every_example_is_free_of_problems_and_rehearses(path):
    workflow = Workflow.load(path)
    assert workflow.check() == []
    assert workflow.run(workflow.sample_input, rehearse=True).status == "finished"


def test_a_loop_that_would_surprise_is_warned_of():
    def codes(nodes, **settings):
        return [(problem.code, problem.node) for problem in check(flow(nodes, **settings))]

    again = {"to": "writer", "if": "'redo' in output"}
    review = {"writer": {"then": "reviewer"}, "reviewer": {"then": [again]}}
    assert codes(review) == [("ends_on_reviewer", "reviewer")]
    assert codes(review, result="writer") == []
    limited = review | {"writer": {"then": [{"to": "reviewer", "loop": 2}]}}
    assert codes(limited, result="writer") == [("misplaced_limit", "writer")]
