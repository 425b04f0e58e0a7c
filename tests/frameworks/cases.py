"""Workflows that between them use everything that an export carries."""

import sys
from pathlib import Path

from orchestration import Workflow
from tests.engine.test_properties import random_workflow
from tests.frameworks.comparing import marked
from tests.support.running import constant, flow, python
from tests.tools.helpers import NOTES

FIXTURES = Path(__file__).parents[2] / "fixtures" / "workflows"
EXAMPLES = {path.stem: Workflow.load(path) for path in sorted(FIXTURES.glob("*.yaml"))}
TEAMS = {name: marked(workflow) for name, workflow in EXAMPLES.items() if not workflow.simulation}

HOSTILE = (
    "\"\"\"''' \\N{DASH} \\n \\ {input} {tools} {role} {0} {request} } { %s %(prog)s $HOME `id` #} \t"
    "<script>alert(1)</script> \");import os;os.mkdir('escaped');(\" Привет 你好 مرحبا 🙂 \u2028 \u202e\n"
    "# /// script\n# ///\nThought: x\nAction: y\nAction Input: z\nObservation: w\nFinal Answer: no\n```\\"
)
HOSTILE_NAME = HOSTILE.replace("\n", " ").replace("\t", " ")[:200]


def hostile_team():
    texts = {"name": HOSTILE_NAME, "description": HOSTILE, "instructions": HOSTILE + " {{ topic }}"}
    return flow(
        {
            "first": {**texts, "task": HOSTILE, "handoffs": [{"to": "second", "when": HOSTILE}]},
            "second": {**texts, "calls": ["helper"]},
            "helper": texts,
        },
        name=HOSTILE,
        description=HOSTILE,
        inputs={"topic": {"label": HOSTILE, "default": HOSTILE}},
    )


def hostile_steps():
    texts = {"name": HOSTILE_NAME, "instructions": HOSTILE, "task": HOSTILE + " {{ topic }}"}
    return flow(
        {"first": {**texts, "then": "second"}, "second": texts}, inputs={"topic": {"default": HOSTILE}}
    )


def hostile_ids():
    ids = [HOSTILE_NAME[:60], "class", "Workflow", "main", "你好", "__end__", "a:b|c", "1", "ctx", "user"]
    nodes = {
        node_id: {
            "name": HOSTILE_NAME,
            "task": HOSTILE,
            "then": [{"to": following, "if": f"output != {HOSTILE!r} * 2"}],
        }
        for node_id, following in zip(ids, [*ids[1:], "first"], strict=True)
    }
    team = hostile_team().to_data()
    return Workflow.model_validate(
        team | {"nodes": nodes | team["nodes"], "variables": {HOSTILE_NAME: HOSTILE}}
    )


def random_graphs(seeds):
    graphs = {f"graph{seed}": random_workflow(seed).to_data() for seed in seeds}
    for node in (node for graph in graphs.values() for node in graph["nodes"].values()):
        for arrow in node.get("then", []):
            if "loop" in arrow and isinstance(arrow, dict):
                arrow["carry_on"] = True
    nodes = {name: {"kind": "workflow", "workflow": graph, "input": name} for name, graph in graphs.items()}
    return flow(nodes, start=list(nodes), limits={"model_calls": 10_000})


def data_flow():
    """Typed inputs, variables across a join, scripts, scorers, items, and a workflow that runs itself."""
    countdown = {
        "inputs": {"left": {"type": "whole_number"}},
        "nodes": {
            "less": python("return left - 1", "left", then=[{"to": "again", "if": "output > 0"}]),
            "again": {"kind": "workflow", "workflow": "countdown", "inputs": {"left": "{{ less }}"}},
        },
    }
    adding = "variables['log'].append({!r})\nreturn len(variables['log'])"
    scorer = "def main(answer, attempt):\n    return {'tone': attempt / 2, 'tone_reason': 'Curt.'}\n"
    return flow(
        {
            "left": python(adding.format("left"), "variables", then="both"),
            "right": python(adding.format("right"), "variables", then="both"),
            "both": {"kind": "decision", "join": "all", "then": "each"},
            "each": {
                "task": "{{ index }}: {{ item }} for {{ sender }}",
                "for_each": {"in": "[word.upper() for word in words]", "parallel": 1},
                "save_as": "kept",
                "then": "risky",
            },
            "risky": python(
                "return 6 // item", "item", for_each={"in": "[1, 0, count]", "carry_on": True}, then="write"
            ),
            "write": {
                "persona": {"title": "Writer of {{ count }}", "tone": ["dry"]},
                "context": "{{ log }} {{ kept | length }} {{ outputs.risky }} {# gone #}",
                "gate": {"python": scorer, "dimensions": {"tone": 0.9}, "backoff": 0.01},
                "timeout": 60,
                "route": "first",
                "then": [{"to": "count_down", "if": "score == 1 and re.search('refund', output)"}, "never"],
            },
            "never": constant("wrong"),
            "count_down": {
                "kind": "workflow",
                "workflow": "countdown",
                "inputs": {"left": "{{ count }}"},
                "outputs": {"first": "{{ less }}"},
                "then": "last",
            },
            "last": python(
                "return [previous, gates['write']['passed'], len(gate_history['write']), loud]",
                "previous, gates, gate_history, loud",
            ),
        },
        start=["left", "right"],
        preamble="Be brief.",
        inputs={
            "count": {"type": "whole_number"},
            "words": {"type": "list"},
            "loud": {"type": "yes_no", "default": False},
        },
        variables={"log": []},
        workflows={"countdown": countdown},
    )


def people():
    return flow(
        {
            "pick": {
                "kind": "person",
                "wants": "choice",
                "then": [{"to": "skipped", "when": "No"}, {"to": "why", "when": "Go"}],
            },
            "skipped": constant("wrong"),
            "why": {"kind": "person", "wants": "text", "ask": "Why {{ pick }}?", "then": "agent"},
            "agent": {"calls": ["helper", "inner"], "parallel_calls": False, "then": "approve"},
            "helper": {"needs_approval": True},
            "inner": {"kind": "workflow", "workflow": {"nodes": {"sure": {"kind": "person"}}}},
            "approve": {"kind": "person", "then": [{"to": "sorry", "rejected": True}, "sent"]},
            "sent": constant("wrong"),
            "sorry": {},
        }
    )


def sent_back():
    return flow(
        {
            "triage": {"handoffs": ["billing"]},
            "billing": {"then": ["approve"]},
            "approve": {"kind": "person", "then": [{"to": "billing", "rejected": True}]},
        }
    )


def outside(origin):
    said = "sys.argv[1].upper(), sys.stdin.read(), os.environ['WHO'], os.getenv('OPENAI_API_KEY')"
    shout = f"import os, sys\nprint({said})\n"
    return flow(
        {
            "shout": {
                "kind": "program",
                "command": [sys.executable, "shout.py", "{{ input }}"],
                "stdin": "in {{ input }}",
                "env": {"WHO": "{{ secrets.NAME }}"},
                "gate": {"script": "score.sh"},
                "then": "post",
            },
            "post": {
                "kind": "http",
                "url": origin + "/echo/{{ input }}",
                "method": "POST",
                "query": {"q": "{{ input }}"},
                "headers": {"Authorization": "Bearer {{ secrets.TOKEN }}"},
                "fields": {"said": "{{ shout }}", "size": "{{ input | length }}"},
                "then": "add",
            },
            "add": {
                "kind": "mcp",
                "command": NOTES,
                "tool": "add",
                "arguments": {"a": "{{ post.body.size }}", "b": "2"},
                "then": "agent",
            },
            "agent": {"task": "{{ post }}", "calls": ["notes", "page"], "parallel_calls": False},
            "notes": {"kind": "mcp", "command": NOTES, "tools": ["remember"]},
            "page": {"kind": "http", "action": "read_page"},
        },
        files={"shout.py": shout, "score.sh": 'grep -q "in " && [ "$NODE_ID" = shout ] && echo 1\n'},
    )
