"""Every page, API operation, command and Python entry point, small and large: python -m benchmarks.wide

A row names what is made ten times larger while the rest stays small. Each size gets a process and a data
folder of its own. Pages and the API are timed through Django's test client, so without a browser or a socket.

To look into one gap: python -m benchmarks.wide nodes --match /history/ --profile FILE
"""

import cProfile
import multiprocessing
import os
import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from . import harness
from .harness import figure
from .operations import Operation, Sizes, local
from .stand_in import stand_in

TIMES = 10
MOST_GROWTH = 12
SMALL = Sizes()
# These do not reach a workflow's file, so only what works on a server's data is timed for them.
STORED_ONLY = ("runs", "revisions", "workflows")
ON_STORED_DATA = ("callsheet token", "callsheet backup", "callsheet restore", "callsheet test")


class Timing(NamedTuple):
    first_ms: float
    ms: float
    wall_ms: float
    queries: int | None


class Survey(NamedTuple):
    timings: dict[str, Timing]
    failures: dict[str, str]
    untimed: list[str]


def children_cpu() -> float:
    """Of the commands that have ended, and of helpers that stay, such as the one for layout."""
    own = psutil.Process()
    total = own.cpu_times().children_user + own.cpu_times().children_system
    for child in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def time_one(operation: Operation, options: Namespace) -> Timing:
    cpu, wall, profile = [], [], cProfile.Profile()
    for _ in range(1 + options.repeats):
        work, children = operation.prepare(), children_cpu()
        began, used = time.perf_counter(), time.process_time()
        outcome = work()
        wall.append((time.perf_counter() - began) * 1000)
        used = time.process_time() - used
        cpu.append((used + children_cpu() - children) * 1000)
    if options.profile:
        profile.runcall(operation.prepare())
        profile.dump_stats(options.profile)
    return Timing(cpu[0], median(cpu[1:]), median(wall[1:]), outcome if isinstance(outcome, int) else None)


def survey(larger: str, model_url: str, folder: Path, options: Namespace) -> Survey:
    """Runs in a process of its own, since Django can be set up on only one data folder."""
    from designer.cli import COMMANDS
    from designer.commands import open_data

    os.environ.clear()
    os.environ.update(harness.QUIET)
    os.environ.pop("DATABASE_URL", None)
    os.environ.pop("CELERY_BROKER_URL", None)
    open_data(folder / "data")
    from designer import celery

    from .operations import web
    from .operations.workspace import Refused, Workspace

    sizes = SMALL._replace(**{larger: getattr(SMALL, larger) * TIMES}) if larger else SMALL
    timings, failures = {}, {}
    celery.start_worker()
    try:
        space, files = Workspace(sizes, model_url), local.Files(sizes, model_url, folder)
        operations = local.commands(files) + local.python(files)
        if larger in STORED_ONLY:
            operations = [operation for operation in operations if operation.name in ON_STORED_DATA]
        for operation in operations + web.operations(space):
            if options.match and not any(words in operation.name for words in options.match):
                continue
            try:
                timings[operation.name] = time_one(operation, options)
            except Exception as error:
                is_post_only = isinstance(error, Refused) and error.status == 405
                if not is_post_only:
                    failures[operation.name] = " ".join(f"{type(error).__name__}: {error}".split())
        space.come_to_rest()
    finally:
        celery.stop_worker()

    names = {name.partition(" (")[0] for name in timings}
    names |= {name.rpartition(" ")[2] for name in names}
    offered = web.routes() + [f"callsheet {name}" for name in COMMANDS]
    return Survey(timings, failures, [name for name in offered if name not in names])


def report(small: Survey, large: dict[str, Survey]) -> None:
    lines = []
    for name, before in small.timings.items():
        after = {larger: one.timings[name] for larger, one in large.items() if name in one.timings}
        worst = max(after, key=lambda larger: after[larger].ms, default="")
        now = after.get(worst, before)
        counts = {larger: one.queries for larger, one in after.items() if one.queries is not None}
        faults = [
            f"{queries} queries with more {larger}"
            for larger, queries in counts.items()
            if queries > before.queries
        ]
        faults += [f"over {MOST_GROWTH} times"] * (now.ms > MOST_GROWTH * before.ms)
        queries = "" if before.queries is None else before.queries
        shown = [
            figure(before.ms),
            figure(now.ms),
            figure(now.first_ms),
            figure(now.wall_ms),
            worst,
            f"{now.ms / before.ms:.1f}",
        ]
        lines.append((now.ms - before.ms, [f"`{name}`", *shown, queries, "; ".join(faults)]))
    sizes = ", ".join(f"{name} {size:,}" for name, size in SMALL._asdict().items())
    harness.print_table(
        "Small and ten times larger, by the CPU added (ms, with child processes)",
        [
            "",
            "Small",
            "Large",
            "Large, first time",
            "Large, wall",
            "Worst with more",
            "Times",
            "Queries",
            "Look at",
        ],
        [line for _, line in sorted(lines, reverse=True, key=lambda line: line[0])],
        f"Small is: {sizes}. A first time finds caches and imports cold. {harness.machine()}",
    )
    surveys = {"small": small} | large
    if failures := [
        [f"`{name}`", size, why] for size in surveys for name, why in surveys[size].failures.items()
    ]:
        harness.print_table("Failed", ["", "Size", "Why"], failures)


def main() -> None:
    parser = harness.arguments(__doc__, Sizes._fields, repeats=3)
    parser.add_argument("--match", nargs="+", help="only operations whose names contain one of these")
    parser.add_argument("--profile", type=Path, help="save cProfile's view of the last operation and size")
    options = parser.parse_args()
    surveys = {}
    with stand_in() as model:
        for larger in ["", *options.rows]:
            harness.progress(f"{TIMES} times the {larger}" if larger else "Small")
            spawn = multiprocessing.get_context("spawn")
            with harness.scratch() as folder, ProcessPoolExecutor(1, spawn) as process:
                surveys[larger] = process.submit(survey, larger, model.url(), folder, options).result()
    small = surveys.pop("")
    report(small, surveys)
    if not options.match:
        print("Not timed:", ", ".join(f"`{name}`" for name in small.untimed))


if __name__ == "__main__":
    main()
