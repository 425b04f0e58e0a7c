import pytest

from orchestration.errors import BadInput
from orchestration.formats.export import export
from orchestration.formats.load import read
from orchestration.spec import Agent, Call, Person, Python, WorkflowSpec
from tests.formats.helpers import arrows, imported

NAMES = [
    "Step 2: Review",
    "Files in D:\\",
    'say "hi"',
    "<b>draft</b> R&D #1; a|b",
    "Возврат `x` a\\Nb",
    "end",
]


@pytest.mark.parametrize("format", ["mermaid", "dot"])
def test_our_own_diagrams_read_back_with_their_names_and_kinds(format):
    nodes = [
        Agent(calls=[Call(to="n1", when="for [sums]")], handoffs=["n2", "n3"]),
        Python(), Agent(then=["n4"]), Agent(then=["n4"]), Person(then=["n5"]), Agent(),
    ]  # fmt: skip
    names = [*NAMES[:-2], NAMES[-1], NAMES[-2]]
    before = WorkflowSpec(
        nodes={f"n{n}": node.model_copy(update={"name": names[n]}) for n, node in enumerate(nodes)}
    )
    after = read({"file": export(before, format).content}).workflow

    def outline(workflow):
        edges = [
            (workflow.name_of(source), kind, workflow.name_of(target))
            for source, kind, target in arrows(workflow)
        ]
        return [(workflow.name_of(key), node.kind) for key, node in workflow.nodes.items()], edges

    assert outline(after) == outline(before)
    assert after.nodes[after.starts[0]].calls[0].when == "for [sums]"


def test_a_typed_flowchart_becomes_a_skeleton():
    workflow, _ = imported("""
        Our process:
        ```mermaid
        flowchart TD
            %% a comment
            S([Start]) --> A[Write<br>draft] --> B{Good enough?}
            B -- no --> A
            B -->|yes| C & fact-check;  style C fill:#f9f
            subgraph wrap [Wrap up]
              D("Publish (web)") --- E>Tell them]
            end
            C --> wrap
        ```
    """)
    assert workflow.starts == ["write_draft"]
    assert workflow.nodes["good_enough"].choose == "Good enough?"
    assert [(arrow.to, arrow.when) for arrow in workflow.nodes["good_enough"].then] == [
        ("write_draft", "no"), ("c", "yes"), ("fact_check", "yes"),
    ]  # fmt: skip
    assert arrows(workflow)[-2:] == [("c", "then", "publish_web"), ("publish_web", "then", "tell_them")]


def test_langgraphs_conditional_arrows_stay_a_choice():
    workflow, _ = imported("""
        ---
        config:
          flowchart:
            curve: linear
        ---
        graph TD;
        \t__start__([<p>__start__</p>]):::first
        \tplanner(planner)
        \tlook_up(look_up)
        \t__end__([<p>__end__</p>]):::last
        \t__start__ --> planner;
        \tplanner -. &nbsp;done&nbsp; .-> __end__;
        \tplanner -. &nbsp;need facts&nbsp; .-> look_up;
        \tlook_up --> planner;
        \tclassDef default fill:#f2f0ff,line-height:1.2
    """)
    assert arrows(workflow) == [("planner", "handoffs", "look_up"), ("look_up", "then", "planner")]
    assert workflow.nodes["planner"].handoffs[0].when == "need facts"
    assert not workflow.nodes["planner"].must_hand_off


def test_typed_dot_becomes_a_skeleton():
    workflow, _ = imported("""
        /* a team */ strict digraph "Press desk" {
          rankdir=LR; node [shape=box]
          draft [label=<<b>First</b> draft>]; ok [shape=diamond, label="Is it\\nready?"]
          draft:e -> {style facts} -> ok  // both check
          subgraph cluster_0 { label="ignored"; ok -> draft [label=no] }
          ok -> End [label="yes"]
        }
    """)
    assert (workflow.name, workflow.direction, workflow.name_of("draft")) == (
        "Press desk",
        "LR",
        "First draft",
    )
    assert [(source, target) for source, _, target in arrows(workflow)] == [
        ("draft", "style"), ("draft", "facts"), ("is_it_ready", "draft"), ("is_it_ready", "end"),
        ("style", "is_it_ready"), ("facts", "is_it_ready"),
    ]  # fmt: skip


MANY = [f"n{number}" for number in range(200)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph LR\n A --> B\n B -> C", "line 3: An arrow such as --> is missing before “-> C”"),
        ("graph LR\n A[Open --> B", "line 2: The bracket after “A” never closes"),
        ("sequenceDiagram\n A->>B: hi", "Only Mermaid flowcharts"),
        ("graph LR\n", "no steps"),
        (f"graph LR\n {' & '.join(MANY)} --> {' & '.join(MANY)}", "at most 10,000 arrows"),
        ('digraph {\n a -> b [label="x]\n}', "line 2: A quote opens here"),
        ("digraph {\n a -> b", "line 2: A closing brace or bracket is missing"),
        ("digraph " + "{" * 5000, "nested more than 100"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_diagram_gets_one_message(text, message):
    with pytest.raises(BadInput, match=message):
        imported(text)
