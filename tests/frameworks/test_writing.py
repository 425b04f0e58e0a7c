"""What can be told of an export without installing its framework."""

import ast
import re
import subprocess
import sys
import tomllib

import pytest
from ruff.__main__ import find_ruff_bin

from orchestration import spec
from orchestration.errors import BadInput
from orchestration.formats.export import export
from orchestration.formats.frameworks import coverage
from orchestration.formats.frameworks.targets import TARGETS
from orchestration.spec import Part, WorkflowSpec
from tests.engine.test_properties import random_workflow
from tests.frameworks import cases
from tests.frameworks.cases import EXAMPLES, HOSTILE, TEAMS
from tests.support.running import constant, flow, python

ORDINARY = {name: EXAMPLES[name] for name in TEAMS} | {
    "data_flow": cases.data_flow(),
    "people": cases.people(),
    "outside": cases.outside("https://example.org"),
}
HOSTILE_CASES = {
    case.__name__: case() for case in (cases.hostile_team, cases.hostile_steps, cases.hostile_ids)
}
# Each feature by itself, since a file holds only the parts that it uses.
ALONE = {
    "script": {"a": constant(1)},
    "decision": {"a": {"kind": "decision"}},
    "text": {"a": {"kind": "person", "wants": "text"}},
    "approval": {"a": {"kind": "person"}},
    "choice": {"a": {"kind": "person", "choices": ["x", "y"]}},
    "gate": {"a": constant("x", gate={"contains": "x"})},
    "judge": {"a": constant("x", gate={"judge": "It is kind."})},
    "items": {"a": constant("x", for_each="[1]")},
    "otherwise": {"a": constant(1, then={"to": "b", "otherwise": True}), "b": constant(2)},
    "loop": {"a": constant(1, then="a")},
    "join": {"a": constant(1, join="all")},
    "timeout": {"a": constant(1, timeout=1)},
    "save": {"a": constant(1, save_as="kept")},
    "variables": {"a": python("return 1", "variables")},
    "program": {"a": {"kind": "program", "command": "date"}},
    "request": {"a": {"kind": "http", "url": "https://example.org"}},
    "mcp": {"a": {"kind": "mcp", "url": "https://example.org", "tool": "add"}},
    "workflow": {"a": {"kind": "workflow", "workflow": {"nodes": {"b": constant(1)}}}},
    "handoff": {"a": {"handoffs": {"to": "b", "conversation": "never"}}, "b": {}},
    "memory": {"a": {"memories": {"notes": "read"}}},
    "guardrail": {"a": {"guardrails": "violence"}},
    "fields": {"a": {"output": [{"name": "x"}], "handoffs": "b"}, "b": {"then": "c"}, "c": {}},
    "approved_call": {"a": {"calls": "b"}, "b": constant(1, needs_approval=True)},
    "agent": {"a": {}},
}


def text_of(workflow, target="langgraph"):
    return export(workflow, target).content.decode()


def refusal_of(workflow, target="langgraph"):
    with pytest.raises(BadInput) as raised:
        export(workflow, target)
    return str(raised.value)


def ruff(*arguments):
    command = [find_ruff_bin(), *arguments, "--isolated", "--no-cache", "--target-version", "py311"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("target", TARGETS)
def test_exports_are_clean_and_formatted(target, tmp_path):
    workflows = ORDINARY | HOSTILE_CASES | {name: flow(nodes) for name, nodes in ALONE.items()}
    workflows |= {f"random_{seed}": random_workflow(seed) for seed in range(3)}
    for name, workflow in workflows.items():
        (tmp_path / f"team_{name.replace('-', '_')}.py").write_bytes(export(workflow, target).content)
    ruff("check", tmp_path, "--extend-select", "E4,E7,E9,F,W,I,B,UP,SIM,C4,RET")
    ruff("format", "--diff", tmp_path)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["support-triage", "outside", "hostile_ids"])
def test_the_top_of_the_file_has_pins_and_every_note(target, name):
    content, notes = export((ORDINARY | HOSTILE_CASES)[name], target)
    text, tree = content.decode(), ast.parse(content)
    [block] = re.findall(r"(?ms)^# /// script\n(.*?)^# ///$", text)
    pins = tomllib.loads(re.sub(r"(?m)^# ", "", block))["dependencies"]
    assert all(re.fullmatch(r"[\w\[\]-]+==[\d.]+", pin) for pin in pins)
    assert notes and all(note in " ".join(ast.get_docstring(tree).split()) for note in notes)

    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    modules |= {node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)}
    brought_along = {"agents", "autogen_core", "langchain_core", "pydantic"}
    pinned = {re.match(r"[\w-]+", pin)[0].replace("-", "_") for pin in pins}
    assert {module.partition(".")[0] for module in modules} <= {
        *sys.stdlib_module_names,
        *pinned,
        *brought_along,
    }


@pytest.mark.parametrize("target", TARGETS)
def test_a_team_of_agents_is_short(target):
    assert text_of(EXAMPLES["support-triage"], target).count("\n") < 250


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", HOSTILE_CASES)
def test_hostile_text_is_only_ever_in_strings(target, name):
    tree = ast.parse(text_of(HOSTILE_CASES[name], target))
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node.attr == "mkdir"]
    assert any(isinstance(node, ast.Constant) and HOSTILE in str(node.value) for node in ast.walk(tree))


def parts_under(kind, found):
    """Every kind of part that a workflow can hold, apart from those inside a refused setting."""

    def kinds_in(annotation):
        if isinstance(annotation, type) and issubclass(annotation, Part):
            yield annotation
        for argument in getattr(annotation, "__args__", ()):
            yield from kinds_in(argument)

    kind.model_rebuild()
    found.add(kind)
    for name, field in kind.model_fields.items():
        for inner in kinds_in(field.annotation) if coverage.is_carried(kind, name) else ():
            if inner not in found:
                parts_under(inner, found)
    return found


def test_every_setting_is_carried_or_listed_or_refused():
    kinds = parts_under(WorkflowSpec, set())
    assert {*spec.NODE_TYPES.values(), spec.Gate, spec.Then, spec.Persona} <= kinds
    for kind in kinds:
        named = [
            *(name for base in kind.__mro__ for name in coverage.CARRIED.get(base, "").split()),
            *(name for base in kind.__mro__ for name in coverage.REFUSED.get(base, "").split()),
            *coverage.LISTED.get(kind, ()),
        ]
        assert sorted(named) == sorted(kind.model_fields), (
            f"Place each field of {kind.__name__} in coverage.py."
        )


def test_a_setting_that_exports_have_never_heard_of_is_refused():
    class Novel(spec.Agent):
        mood: str = spec.base.setting("", "Mood", "")

    assert "“Mood” cannot be carried" in refusal_of(WorkflowSpec(nodes={"a": Novel(mood="sunny")}))
    assert text_of(WorkflowSpec(nodes={"a": Novel()}))


@pytest.mark.parametrize("name", [name for name, workflow in EXAMPLES.items() if workflow.simulation])
def test_a_simulation_is_refused_even_inside_another_workflow(name):
    outer = flow({"play": {"kind": "workflow", "workflow": EXAMPLES[name].to_data()}})
    for workflow in (EXAMPLES[name], outer):
        assert "“Simulation” cannot be carried" in refusal_of(workflow)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"keeps_beliefs": True}, "Forms its own beliefs"),
        ({"web_search": True}, "Search the web"),
        ({"coding_agent": {"command": "coder"}}, "Coding agent"),
        ({"required_files": "report.md"}, "Files it must produce"),
        ({"for_each": {"file": "items.json"}}, "Or in this file"),
        ({"instructions_file": "https://example.org/prompt.md"}, "Paste it in"),
        ({"task": "{{ worktrees }}"}, "worktrees"),
        ({"kind": "program", "command": "date", "keep_changes": True}, "Bring changes back"),
        ({"kind": "program", "command": ["sh", "-c", "echo {{ input }}"]}, "would run as code"),
        ({"kind": "http", "action": "search"}, "Searching the web"),
        ({"kind": "http", "url": "https://{{ input }}/", "headers": {"X-Id": "{{ secrets.ID }}"}}, "secret"),
    ],
)
def test_what_would_run_differently_is_refused_by_name(node, cause):
    refusal = refusal_of(flow({"a": {"name": "Odd one", **node}}), "autogen")
    assert "Odd one: " in refusal and cause in refusal


def test_an_unfinished_workflow_is_refused_with_its_problem():
    assert "nobody" in refusal_of(flow({"a": {"then": "nobody"}}))


def test_what_is_left_out_is_listed():
    models = {"main": {"connection": "Office", "model": "small", "fallbacks": "spare"}, "spare": {}}
    workflow = flow({"a": constant(1, then="b"), "b": {}, "idle": {}}, models=models, limits={"dollars": 1})
    notes = " ".join(export(workflow, "crewai").notes)
    for words in (
        "limit on dollars",
        "fall back",
        "“Office” is not in this file",
        "no sandbox",
        "no run reaches",
    ):
        assert words in notes


@pytest.mark.parametrize("nodes", [{"a": {}}, {"a": {"retries": 1}}], ids=["plain", "full"])
def test_a_model_is_found_where_its_provider_keeps_it(nodes):
    def written(**preset):
        return text_of(flow(nodes, models={"main": preset}))

    claude = written(model="anthropic/claude-x", temperature=0.2)
    assert all(
        words in claude for words in ('"claude-x"', "api.anthropic.com/v1", "ANTHROPIC_API_KEY", "0.2")
    )
    assert "OPENAI_API_KEY" not in claude
    assert '"max_completion_tokens": 50' in written(connection="OpenAI", model="gpt-x", max_tokens=50)
    # A private model's prompts must not go to OpenAI because nobody set an address.
    assert "api.openai.com" not in written(connection="Office", model="small")
