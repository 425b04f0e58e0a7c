"""How a run's cost grows from 100 to 1,000 items or passes: python -m benchmarks.scaling

A sample is a small run to warm up, a run for CPU and the log file's size, and one under tracemalloc for the
most memory that it held. Resident size would not do: a run of 100 fits in what the process already has.
"""

import asyncio
import time
import tracemalloc
from pathlib import Path
from statistics import median

from orchestration import Agent, Then, Workflow

from . import harness
from .contenders import MODEL, REQUEST, callsheet, instructions
from .harness import figure, verdict
from .stand_in import StandIn, stand_in

SIZES = SMALL, LARGE = 100, 1000
GOAL = 12
UNITS = {"CPU": "ms", "Memory growth": "MB", "Journal": "KB"}


def fan_out(size: int) -> Workflow:
    return callsheet.fan_out(size, model_calls=size)


def loop(size: int) -> Workflow:
    again = Then(to="writer", loop=size - 1, carry_on=True)
    writer = Agent(instructions=instructions("writer"), then=[again])
    return Workflow(nodes={"writer": writer}, limits={"model_calls": size})


ROWS = {"fanout": ("Fan-out", fan_out), "loop": ("Loop", loop)}


async def measure(row: str, size: int, url: str, folder: Path) -> dict[str, float]:
    async def run(workflow: Workflow, log: Path) -> None:
        result = await workflow.arun(REQUEST, base_url=url, model=MODEL, log=log)
        assert result.status == "finished", result.error

    _, build = ROWS[row]
    await run(build(2), folder / "warm-up.jsonl")
    workflow, log = build(size), folder / "run.jsonl"
    began = time.process_time()
    await run(workflow, log)
    cpu = time.process_time() - began
    tracemalloc.start()
    await run(workflow, folder / "traced.jsonl")
    _, growth = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"CPU": cpu * 1000, "Memory growth": growth / 1e6, "Journal": log.stat().st_size / 1000}


def sample(row: str, size: int, model: StandIn) -> dict[str, float]:
    with harness.scratch() as folder:
        taken = asyncio.run(measure(row, size, model.url(), folder))
    model.confirm("Callsheet", calls=2 + 2 * size)
    return taken


def main() -> None:
    options = harness.arguments(__doc__, ROWS, repeats=3).parse_args()
    lines = []
    with stand_in() as model:
        for row in options.rows:
            title, _ = ROWS[row]
            harness.progress(f"{title} of {SMALL} and {LARGE:,}")
            rounds = [{size: sample(row, size, model) for size in SIZES} for _ in range(options.repeats)]
            for name, unit in UNITS.items():
                small, large = (median(taken[size][name] for taken in rounds) for size in SIZES)
                judged = [figure(large / small), verdict(large / small <= GOAL)]
                lines.append([title, name, figure(small, unit), figure(large, unit), *judged])
    harness.print_table(
        "Scaling (journal on)",
        ["", "", f"{SMALL}", f"{LARGE:,}", "Times", f"At most {GOAL} times"],
        lines,
        f"Medians of {options.repeats}. {harness.machine()}",
    )


if __name__ == "__main__":
    main()
