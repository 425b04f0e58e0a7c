import re

import pytest

from orchestration.errors import BadInput
from tests.formats.helpers import arrows, errors, imported, run
from tests.support.scripted import call, say

ACTORS = """
from squadria import Actor, Job, LLM, Plugin, Squad

def double(number: int) -> int:
    return number * 2

careful = LLM(model="anthropic/claude-x", temperature=0.1, api_key="hunter2", custom_params={"seed": 4})
scout = Actor(title="Scout", objective="Find {{ facts }}", expertise="Rivers", tone=["dry"], llm=careful,
              plugins=[Plugin(name="doubler", description="Doubles", func=double)], verbose=True)
scribe = Actor(title="Scribe", objective="Write", expertise="Prose", model="gpt-4o-mini")
jobs = [
    Job(description=f"Step {number}", expected_output="A line", actor=actor, max_retries=number)
    for number, actor in [(1, scout), (2, scribe)]
]
"""


def test_a_sequential_squad_becomes_a_chain_that_runs():
    workflow, notes = imported(ACTORS + "print(Squad(actors=[scout, scribe], jobs=jobs).kickoff())")
    assert arrows(workflow) == [("scout", "calls", "doubler"), ("scout", "then", "scribe")]
    assert workflow.models["claude-x"].to_data() == {
        "connection": "anthropic", "model": "claude-x", "temperature": 0.1, "extra": {"seed": 4},
    }  # fmt: skip
    assert "hunter2" not in str(workflow.to_data())
    assert [note[:31] for note in notes] == ["Line 6: “api_key” was left out."]

    summary, requests = run(workflow, [call("call_doubler", number=21), "found", "written"])
    assert summary.output == "written"
    assert "Find {{ facts }}" in requests[0].system
    assert "42" in requests[1].text
    assert "found" in requests[2].text


def test_a_parallel_squad_starts_every_job():
    workflow, _ = imported(ACTORS + "Squad(actors=[scout, scribe], jobs=jobs, process='parallel')")
    assert workflow.starts == ["scout", "scribe"]
    assert not workflow.nodes["scout"].then


def test_a_hierarchical_squad_plans_delegates_and_combines():
    source = ACTORS + "Squad(actors=[scout, scribe], jobs=jobs, process='hierarchical', manager=scribe)"
    workflow, _ = imported(source)
    task = {"worker": "scout", "description": "Count rivers", "expected_output": "A number"}
    summary, requests = run(
        workflow, [say({"execution": "parallel", "tasks": [task]}), "seven", "Seven rivers"]
    )
    assert summary.output == "Seven rivers"
    assert "Step 1" in requests[0].text
    assert "Count rivers" in requests[1].text
    assert "seven" in requests[2].text


TROOP = '''
import json
from troop import Agent, Result, Troop

RATES = {"gold": 3}

def greeting(context_variables):
    name = context_variables.get("name", "friend")
    return f"Greet {name}. Reply like {{'ok': 1}}"

def to_sales():
    """When they want to buy."""
    return sales

def quote(context_variables, metal: str):
    """Prices a metal."""
    changed = {"name": context_variables["name"] + "!"}
    return Result(value=json.dumps(RATES[metal]), context_variables=changed)

sales = Agent(name="Sales", instructions=greeting, functions=[quote])
desk = Agent(name="Front desk", instructions="Route.")
desk.functions.append(to_sales)

def main():
    Troop().run(desk, [{"role": "user", "content": "Gold?"}], context_variables={"name": "Ada"})

if __name__ == "__main__":
    main()
'''


def test_troop_functions_become_handoffs_and_tools_that_share_variables():
    workflow, notes = imported(TROOP)
    assert notes == []
    assert (workflow.starts, workflow.sample_input) == (["front_desk"], "Gold?")
    assert workflow.nodes["front_desk"].handoffs[0].when == "When they want to buy."

    script = [call("transfer_to_sales", note="buyer"), call("call_quote", metal="gold"), "Three"]
    summary, requests = run(workflow, script, "Gold?")
    assert (summary.output, summary.answered_by, summary.variables) == ("Three", "sales", {"name": "Ada!"})
    assert "Greet Ada. Reply like {'ok': 1}" in requests[1].system
    assert requests[2].messages[-1]["content"] == "3"


def test_what_only_running_would_tell_is_reported_by_line(tmp_path):
    workflow, notes = imported(f"""
        import os, requests
        from troop import Agent
        open({str(tmp_path / "ran")!r}, "w").close()
        def fetch(url):
            return requests.get(url).text
        one = Agent(name="One", instructions=os.environ["PROMPT"], functions=[fetch], colour="red")
        if os.environ.get("MORE"):
            two = Agent(name="Two")
    """)
    assert not (tmp_path / "ran").exists()
    assert list(workflow.nodes) == ["one", "two", "fetch"]
    assert sorted(re.match(r"Line (\d+)", note)[1] for note in notes) == ["5", "6", "6", "7"]


def collab(kind, agents="[(Agent(name=n, system_prompt='Be ' + n), n) for n in ['A', 'B', 'C']]", more=""):
    return imported(
        f"from pydantic_collab import *\nteam = {kind}(agents={agents}, model='openai:gpt-x'{more})\n"
    )


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("PiplineCollab", "a>b b>c"), ("StarCollab", "a?b a?c"), ("MeshCollab", "a?b a?c b?a b?c c?a c?b")],
)
def test_collab_shapes_are_wired(kind, expected):
    workflow, _ = collab(kind)
    signs = {"handoffs": ">", "calls": "?"}
    assert " ".join(source + signs[arrow] + target for source, arrow, target in arrows(workflow)) == expected
    assert workflow.models["gpt-x"].connection == "openai"
    assert errors(workflow) == []


def test_a_custom_collab_keeps_its_settings_and_tools():
    workflow, notes = imported('''
        from pydantic_ai import Agent
        from pydantic_collab import Collab, CollabAgent, CollabSettings
        last = Agent("groq:llama", name="Last", system_prompt="Finish")
        team = Collab(
            agents=[
                CollabAgent(Agent(name="First", instructions="Go"), agent_calls="Aid", agent_handoffs=[last]),
                CollabAgent(name="Aid", system_prompt="Help", description="Helps", memory={"log": "rw"}),
                (last, "Finishes"),
            ],
            final_agent="Last", max_handoffs=4,
            collab_settings=CollabSettings(include_thinking="force", prompt_builder=print),
        )
        @team.tool_plain(agents=("Last",))
        async def square(number: int) -> int:
            """Squares."""
            return number ** 2
    ''')
    assert arrows(workflow) == [
        ("first", "calls", "aid"),
        ("first", "handoffs", "last"),
        ("last", "calls", "square"),
    ]
    assert (workflow.teamwork.final_agent, workflow.teamwork.thinking, workflow.limits.handoffs) == (
        "last",
        "always",
        4,
    )
    assert workflow.nodes["first"].must_hand_off
    assert workflow.nodes["aid"].memories == {"log": "write"}
    assert notes == ["Line 11: “prompt_builder” of CollabSettings was left out."]
    summary, requests = run(
        workflow, [call("transfer_to_last", note="go"), call("call_square", number=9), "done"]
    )
    assert (summary.output, requests[2].messages[-1]["content"]) == ("done", "81")


def test_an_arrow_to_a_misspelt_agent_gets_its_line_and_a_suggestion():
    with pytest.raises(BadInput, match=r"line 2: There is no agent called “Writter”\. Did you mean “Writer”"):
        collab("Collab", "[CollabAgent(name='A', agent_handoffs='Writter'), CollabAgent(name='Writer')]")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("from troop import Agent\na = Agent(name='x'\n", "line 2: This is not valid Python"),
        ("import os\nprint(os.name)\n", "No team of agents was found"),
        ("from agents import Agent\na = Agent(name='x')\n", "No team of agents was found"),
        ("from troop import Agent\na = 'xx'\n" + "a = a + a\n" * 60, "past the limit"),
        (
            "from orchestration import *\na = [1]\n" + "a = [a, a]\n" * 40 + "Workflow(variables={'a': a})",
            "past the limit",
        ),
        ("from troop import Agent\na = []\na.append(a)\nAgent(name=a)", "nested more than 100 levels"),
        (
            "from orchestration import *\nWorkflow(nodes={\n'a': Agent(instrutions='x')})",
            "line 3: In “a”.*“instructions”",
        ),
        (
            "from orchestration import *\nWorkflow(nodes={'a': Agent(),\n'a': Agent()})",
            "line 3: “a” is given twice",
        ),
    ],
)
def test_programs_that_cannot_be_read_get_one_message(source, message):
    with pytest.raises(BadInput, match=message):
        imported(source)
