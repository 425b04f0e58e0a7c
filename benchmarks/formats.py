"""How each import and text export grows from 100 to 1,000 nodes. Run: python -m benchmarks.formats

The goal is at most 12 times the CPU time. The exit status is 1 if any format misses it.
"""

import gc
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from orchestration.formats.export import FORMATS, export
from orchestration.formats.frameworks.targets import TARGETS
from orchestration.formats.load import read
from orchestration.spec import Agent, Then, WorkflowSpec

SIZES = (100, 1_000)
GOAL = 12
REPEATS = 7


def chain(size: int, condition: str = "") -> WorkflowSpec:
    nodes = {
        f"a{n}": Agent(
            name=f"Agent {n}",
            instructions=f"Improve part {n} of {{{{ topic }}}}.",
            then=[Then(to=f"a{n + 1}", if_=condition)] * (n + 1 < size),
        )
        for n in range(size)
    }
    return WorkflowSpec.model_validate(
        {
            "inputs": {"topic": {}},
            "models": {"main": {"connection": "openai", "model": "gpt-4o"}},
            "nodes": nodes,
        }
    )


def lines(size: int, head: str, line: str, tail: str = "") -> bytes:
    return (head + "".join(line.format(n=n + 1, before=n) for n in range(size - 1)) + tail).encode()


def sources(size: int) -> dict[str, dict[str, bytes]]:
    files = {
        name: {"file": export(chain(size), name).content} for name in ("yaml", "python", "mermaid", "dot")
    }
    sqrlly = lines(
        size, "nodes:\n- id: a0\n", "- {{id: a{n}, depends_on: [a{before}], execute: {{url: p.md}}}}\n"
    )
    agents = lines(size + 1, "", "a{n}:\n  role: Agent {n}\n  goal: Cover {{topic}}\n  backstory: Careful\n")
    tasks = lines(size + 1, "", "t{n}:\n  description: Part {n}\n  expected_output: Text\n  agent: a{n}\n")
    programs = {
        "squadria": lines(
            size + 1,
            "from squadria import *\nSquad(jobs=[\n",
            "Job(description='Part {n}', actor=Actor(title='Agent {n}')),\n",
            "])",
        ),
        "troop": lines(
            size,
            "from troop import Agent\na0 = Agent(name='a0')\n",
            "def to{n}(): return a{before}\na{n} = Agent(name='a{n}', functions=[to{n}])\n",
        ),
        "pydantic-collab": lines(
            size + 1,
            "from pydantic_collab import *\nPipelineCollab(agents=[\n",
            "Agent(name='a{n}'),\n",
            "])",
        ),
        "choreo-mini": lines(
            size + 1,
            "from choreo_mini import *\nflow = Workflow('chain')\nr0 = input()\n",
            "AgentNode(flow, 'a{n}', role='Agent')\nr{n} = flow.send('a{n}', r{before}).content\n",
        ),
    }
    files |= {"sqrlly": {"flow.yaml": sqrlly, "p.md": b"Improve {{ a0 }}."}}
    files |= {"crewai": {"agents.yaml": agents, "tasks.yaml": tasks}}
    return files | {name: {"team.py": program} for name, program in programs.items()}


def milliseconds(works: list[Callable[[], object]]) -> list[float]:
    """The least CPU time of each. They take turns, so that a busy moment does not favour one."""
    best = [float("inf")] * len(works)
    for _ in range(REPEATS):
        for place, work in enumerate(works):
            gc.collect()
            started = time.process_time()
            work()
            best[place] = min(best[place], (time.process_time() - started) * 1000)
    return best


def main() -> int:
    works: dict[str, list[Callable[[], object]]] = defaultdict(list)
    for size in SIZES:
        for name, files in sources(size).items():
            assert len(read(files).workflow.nodes) == size, name
            works[f"import {name}"].append(partial(read, files))
        for name in [name for name in FORMATS if name not in ("svg", "png")]:
            works[f"export {name}"].append(partial(export, chain(size), name))
        for name in TARGETS:
            works[f"export {name}, with conditions"].append(
                partial(export, chain(size, "len(output) > 1"), name)
            )
    rows = {name: milliseconds(pair) for name, pair in works.items()}
    print("| | 100 nodes | 1,000 nodes | Ratio |\n|---|---|---|---|")
    for name, (small, large) in rows.items():
        print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.1f} |")
    return int(any(large > GOAL * small for small, large in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
