import pytest

from orchestration.errors import BadInput
from orchestration.formats.casting import cast
from orchestration.formats.load import load, read
from tests.formats.helpers import arrows, errors, run, write

AGENTS = """\
scout:
  role: >
    {topic} scout
  goal: Find news of {topic}
  backstory: 'You reply like {"a": {"b": 1}} and {{ never }} lie.'
  llm: ollama/llama3.2:1b
  tools: [search]
scribe:
  role: Scribe
  goal: Write
  backstory: Terse.
"""
TASKS = """\
gather:
  description: Gather {topic} in {start-year}
  expected_output: A list
  agent: scout
outline:
  description: Outline it
  expected_output: Headings
  agent: scribe
report:
  description: Report
  expected_output: A page
  agent: scribe
"""


def crew(tasks=TASKS):
    return read({"one": tasks.encode(), "two": AGENTS.encode()})


def test_a_crew_runs_in_order_with_its_placeholders_as_inputs():
    workflow, notes = crew()
    assert list(workflow.inputs) == ["topic", "start_year"]
    assert workflow.models["llama3.2:1b"].connection == "ollama"
    assert notes == [
        "two, line 7: “tools” of “scout” was left out. Add each tool as a node that this agent calls."
    ]

    summary, requests = run(
        workflow, ["facts", "headings", "page"], variables={"topic": "bees", "start_year": "2020"}
    )
    assert (summary.path, summary.output) == (["gather", "outline", "report"], "page")
    assert 'You reply like {"a": {"b": 1}} and {{ never }} lie.' in requests[0].system
    assert "bees scout" in requests[0].system
    assert "Gather bees in 2020" in requests[0].text
    assert "facts\n\nheadings" in requests[2].text


def test_async_tasks_run_together_and_context_picks_what_is_seen():
    tasks = TASKS.replace("  agent: scout", "  agent: scout\n  async_execution: yes")
    workflow, _ = crew(
        tasks.replace("Headings", "Headings\n  async_execution: true")
        + "  context: [gather]\n  human_input: true"
    )
    assert workflow.starts == ["gather", "outline"]
    assert [(source, target) for source, _, target in arrows(workflow)] == [
        ("gather", "report"), ("outline", "report"), ("report", "review_report"),
    ]  # fmt: skip
    assert workflow.nodes["report"].context == "{{ gather }}"


def test_a_task_without_an_agent_waits_for_a_choice():
    workflow, notes = crew(TASKS.replace("  agent: scout\n", ""))
    assert "one, line 1: “Gather” names no agent. Choose who does it: Scout, Scribe." in notes
    assert len(errors(workflow)) == 1
    settled = cast(workflow, "gather", "scout")
    assert errors(settled) == []
    assert settled.nodes == crew().workflow.nodes


def test_naming_one_file_finds_the_other_beside_it(tmp_path):
    assert load(write(tmp_path, {"agents.yaml": AGENTS, "tasks.yaml": TASKS})).workflow == crew().workflow


def test_a_misspelt_agent_gets_its_line_and_a_suggestion():
    with pytest.raises(BadInput, match=r"one, line 4: .* no agent called “scuot”. Did you mean “scout”"):
        crew(TASKS.replace("agent: scout", "agent: scuot"))
