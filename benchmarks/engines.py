"""Callsheet's engine beside LangGraph, the OpenAI Agents SDK and AutoGen: python -m benchmarks.engines

Each engine has a process of its own, and they take turns, so that drift in the machine touches all alike.
Building a team and a first sample are not timed. The stand-in model confirms the calls of every sample.

One row for Callsheet alone: python -m benchmarks.engines chain10 --only callsheet [--profile FILE]
"""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from subprocess import Popen

from . import harness
from .harness import figure, verdict
from .stand_in import SHORT_REPLY, StandIn, stand_in


@dataclass(frozen=True)
class Row:
    title: str
    shape: str
    size: int
    runs: int = 1
    together: bool = False  # Runs that overlap are timed by the clock; the others by CPU for each call.
    wait_ms: int = 0
    words: int = SHORT_REPLY
    goal: float = 0.5

    def shown(self, seconds: float) -> str:
        return figure(seconds, "s") if self.together else figure(seconds * 1000, "ms")


@dataclass(frozen=True)
class Contender:
    title: str
    code: str
    peer: str = ""  # the environment that it is installed in


ROWS = {
    "chain10": Row("Chain of 10 handoffs, a call", "chain", 10, runs=10),
    "chain100": Row("Chain of 100, a call", "chain", 100),
    "fanout": Row("Fan-out to 100 at 200 ms, a call", "fan_out", 100, wait_ms=200),
    "concurrent": Row("200 runs of 5 calls at 200 ms, wall", "chain", 5, 200, together=True, wait_ms=200),
    "stream": Row("One reply of 2,000 chunks", "stream", 1, words=2000, goal=0.25),
}
CONTENDERS = {
    "callsheet": Contender("Callsheet", "callsheet"),
    "langgraph-sqlite": Contender("LangGraph with SQLite", "langgraph:WithSqlite", "langgraph"),
    "langgraph": Contender("LangGraph", "langgraph", "langgraph"),
    "openai-agents": Contender("OpenAI Agents SDK", "openai_agents", "openai-agents"),
    "autogen": Contender("AutoGen", "autogen", "autogen"),
    "aiohttp": Contender("Bare aiohttp", "bare:Aiohttp"),
    "callsheet-litellm": Contender("Callsheet through litellm", "callsheet:ThroughLitellm"),
    "litellm": Contender("Bare litellm", "bare:Litellm"),
}
THROUGH_LITELLM = ("callsheet-litellm", "litellm")
Medians = dict[str, float]


@contextmanager
def started(contender: Contender) -> Iterator[Popen[str]]:
    python = harness.python_of(contender.peer) if contender.peer else sys.executable
    with (
        harness.scratch() as folder,
        harness.running(python, "-m", "benchmarks.contenders", contender.code, folder) as process,
    ):
        yield process


def sample(name: str, process: Popen[str], model: StandIn, row: Row, profile: str = "") -> float:
    job = vars(row) | {"url": model.url(row.wait_ms, row.words), "profile": profile}
    print(json.dumps(job), file=process.stdin, flush=True)
    if not (line := process.stdout.readline()):
        raise SystemExit(f"{name} failed at “{row.title}”. Its error is above.")
    took = json.loads(line)
    calls = row.size * row.runs
    answers = calls if row.shape == "fan_out" else row.runs
    model.confirm(name, calls=calls, handoffs=calls - answers, streamed=calls * (row.shape == "stream"))
    if took["words"] != answers * row.words:
        raise SystemExit(f"{name} returned {took['words']} of the model's {answers * row.words} words.")
    return took["wall"] if row.together else took["cpu"] / calls


def against_peers(row: Row, medians: Medians, cost: float | None) -> list[str]:
    best = min((name for name in medians if CONTENDERS[name].peer), key=medians.__getitem__, default=None)
    if best is None or cost is None:
        return ["not run", f"{row.goal}", ""]
    ratio = cost / medians[best]
    return [f"{ratio:.2f} ({CONTENDERS[best].title})", f"{row.goal}", verdict(ratio <= row.goal)]


def report(results: dict[Row, Medians], chosen: list[str], repeats: int) -> None:
    judged = ["Ratio to the best peer", "Goal, at most", ""]
    if direct := [name for name in chosen if name not in THROUGH_LITELLM]:
        peers = dict.fromkeys(filter(None, (CONTENDERS[name].peer for name in direct)))
        harness.print_table(
            "Engines (CPU of the engine's process; Callsheet with its journal on)",
            ["", *(CONTENDERS[name].title for name in direct), *judged],
            [
                [
                    row.title,
                    *(row.shown(medians[name]) for name in direct),
                    *against_peers(row, medians, medians.get("callsheet")),
                ]
                for row, medians in results.items()
            ],
            " ".join([f"Medians of {repeats}.", harness.machine(), *map(harness.pinned, peers)]),
        )
    if through := [name for name in THROUGH_LITELLM if name in chosen]:
        lines = []
        for row, medians in results.items():
            added = medians["callsheet-litellm"] - medians["litellm"] if len(through) == 2 else None
            shown = [row.shown(medians[name]) for name in through]
            difference = "not run" if added is None else row.shown(added)
            lines.append([row.title, *shown, difference, *against_peers(row, medians, added)])
        head = ["", *(CONTENDERS[name].title for name in through), "Callsheet adds", *judged]
        harness.print_table("Through litellm", head, lines, "The ratio is of what Callsheet adds.")


def main() -> None:
    parser = harness.arguments(__doc__, ROWS, repeats=5)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--profile", type=Path, help="save cProfile's view of one more sample of the first")
    options = parser.parse_args()

    results = {}
    with stand_in() as model, ExitStack() as stack:
        processes = {name: stack.enter_context(started(CONTENDERS[name])) for name in options.only}
        for row in map(ROWS.get, options.rows):
            harness.progress(row.title)
            _warm_up, *rounds = [
                {name: sample(name, process, model, row) for name, process in processes.items()}
                for _ in range(1 + options.repeats)
            ]
            results[row] = {name: median(taken[name] for taken in rounds) for name in processes}
            if options.profile:
                first = options.only[0]
                sample(first, processes[first], model, row, str(options.profile.resolve()))
    report(results, options.only, options.repeats)


if __name__ == "__main__":
    main()
