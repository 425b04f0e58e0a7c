"""Callsheet beside AutoGen Studio, both on SQLite with default settings: python -m benchmarks.designers

Each row gets new servers with empty data folders. They take turns, so that drift in the machine touches both
alike. A first sample is not counted, and the stand-in model confirms the calls of every run.
"""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import count
from statistics import median
from typing import NamedTuple
from xml.etree import ElementTree

import aiohttp
import psutil

from . import harness
from .browser import chromium, painted, settling
from .contenders import WORD
from .harness import figure, seconds, verdict
from .products import Callsheet, Product, Studio
from .stand_in import SHORT_REPLY, stand_in

PRODUCTS = {"callsheet": Callsheet, "autogenstudio": Studio}
NODES = 100
AGENTS = 10
SETTLING_SECONDS = 3
# For whatever the other product still does after its answer.
REST_SECONDS = 1
RECOVERY_SECONDS = 15
MOST_ACTIONS = 25
RESUMES = "resumes by itself"
FIRST_VISIT = "tests/editor/test_first_visit.py"

Samples = Iterator[float]


@contextmanager
def serving(kind: type[Product]) -> Iterator[Product]:
    with harness.scratch() as data:
        product = kind(data)
        product.start()
        try:
            yield product
        finally:
            product.kill()


def launch(product: Product) -> Samples:
    while True:
        product.kill()
        yield seconds(product.start)


def first_launch(product: Product) -> Samples:
    product.kill()
    while True:
        with harness.scratch() as data:
            fresh = type(product)(data)
            took = seconds(fresh.start)
            fresh.kill()
        yield took


def memory(product: Product) -> Samples:
    # Long enough for whatever a server puts off until after its first page.
    time.sleep(SETTLING_SECONDS)
    server = psutil.Process(product.process.pid)
    while True:
        yield sum(one.memory_info().rss for one in [server, *server.children(recursive=True)]) / 1e6


def javascript(product: Product) -> Samples:
    url = product.store_drawing(NODES)
    with chromium() as browser:
        while True:
            page, responses = product.new_page(browser), []
            page.on("response", responses.append)
            settle = settling(page)
            product.open_drawing(page, url, NODES)
            settle()
            scripts = {one.url: one for one in responses if one.request.resource_type == "script"}
            yield sum(len(script.body()) for script in scripts.values()) / 1000
            page.context.close()


def opening(product: Product) -> Samples:
    url = product.store_drawing(NODES)
    with chromium() as browser:
        page = product.new_page(browser)
        settle = settling(page)
        while True:
            page.goto("about:blank")
            took = seconds(partial(product.open_drawing, page, url, NODES))
            settle()
            yield took


def renaming(product: Product) -> Samples:
    with chromium() as browser:
        page = product.new_page(browser)
        settle = settling(page)
        product.open_drawing(page, product.store_drawing(NODES), NODES)
        settle()
        for place in count():
            took = seconds(partial(product.rename, page, place))
            settle()
            yield took


def browser_alone(repeats: int) -> str:
    """What the browser and its driver take by themselves, which both products pay."""
    with serving(Callsheet) as product, chromium() as browser:
        page = product.new_page(browser)

        def open_blank() -> None:
            page.goto("/healthz", wait_until="commit")
            painted(page, "body")

        def click_and_type() -> None:
            page.locator("b").dispatch_event("click")
            painted(page, "input")
            page.fill("input", "Renamed")
            painted(page, "b")

        taken = []
        for _ in range(1 + repeats):
            page.goto("about:blank")
            opened = seconds(open_blank)
            page.set_content("<b>Name</b><input>")
            page.wait_for_timeout(1000)
            taken.append((opened, seconds(click_and_type)))
    opened, typed = (figure(median(times), "s") for times in zip(*taken[1:], strict=True))
    return f"An empty page takes {opened} to open, and {typed} for the steps of a rename."


def chains(product: Product, at_once: int) -> Samples:
    async def run_all() -> float:
        prepared = [product.prepare_run() for _ in range(at_once)]
        async with aiohttp.ClientSession() as http:
            began = time.perf_counter()
            answers = await asyncio.gather(*(product.run(http, one) for one in prepared))
            took = time.perf_counter() - began
        assert all(answer.count(WORD) == SHORT_REPLY for answer in answers), answers
        return took

    with stand_in() as model:
        product.store_chain(AGENTS, model.url())
        while True:
            took = asyncio.run(run_all())
            model.confirm(product.title, calls=AGENTS * at_once)
            yield took


def killed(kind: type[Product]) -> str:
    async def kill_halfway() -> None:
        async with aiohttp.ClientSession() as http:
            run = asyncio.create_task(product.run(http, product.prepare_run()))
            while model.counts()["calls"] < AGENTS // 2 and not run.done():
                await asyncio.sleep(0.02)
            product.kill()
            with suppress(aiohttp.ClientError):
                await run

    with stand_in() as model, serving(kind) as product:
        product.store_chain(AGENTS, model.url(wait_ms=300))
        asyncio.run(kill_halfway())
        product.start()
        deadline = time.monotonic() + RECOVERY_SECONDS
        while (status := product.last_status()) not in ("finished", "complete"):
            if time.monotonic() > deadline:
                return f"still “{status}” {RECOVERY_SECONDS} s after the restart"
            time.sleep(0.2)
        return f"{RESUMES}; {model.counts()['calls']} calls for {AGENTS} agents"


def actions(kind: type[Product]) -> str:
    """What the test of a first visit counted in the page."""
    if kind is not Callsheet:
        return "not measured"
    with harness.scratch() as folder:
        report = folder / "report.xml"
        test = [FIRST_VISIT, "-k", "triage_team", f"--junitxml={report}", "-o", "junit_family=xunit1"]
        subprocess.run([sys.executable, "-m", "pytest", "-q", *test], cwd=harness.ROOT, stdout=sys.stderr)
        counted = ElementTree.parse(report).find(".//property[@name='actions']")
    return "its test failed" if counted is None else counted.attrib["value"]


def _after_a_rest(samples: Samples) -> float:
    time.sleep(REST_SECONDS)
    return next(samples)


class Measured(NamedTuple):
    """A figure, whose goal is to be so many times smaller than the peer's."""

    title: str
    samples: Callable[[Product], Samples]
    unit: str
    times_better: int
    most_repeats: int | None = None

    def cells(self, kinds: list[type[Product]], repeats: int) -> list[str]:
        with ExitStack() as stack:
            samples = {
                kind: stack.enter_context(closing(self.samples(stack.enter_context(serving(kind)))))
                for kind in kinds
            }
            _warm_up, *rounds = [
                {kind: _after_a_rest(samples[kind]) for kind in kinds}
                for _ in range(1 + min(repeats, self.most_repeats or repeats))
            ]
        medians = {kind: median(taken[kind] for taken in rounds) for kind in kinds}
        shown = [figure(value, self.unit) for value in medians.values()]
        goal = f"at most {1 / self.times_better:.3g}"
        if len(medians) < len(PRODUCTS):
            return [*shown, "not run", goal, ""]
        ratio = medians[Callsheet] / medians[Studio]
        return [*shown, f"{ratio:.3f}", goal, verdict(ratio <= 1 / self.times_better)]


class Observed(NamedTuple):
    """What happens, with a goal for Callsheet alone."""

    title: str
    outcome: Callable[[type[Product]], str]
    goal: str
    is_met: Callable[[str], bool]

    def cells(self, kinds: list[type[Product]], repeats: int) -> list[str]:
        seen = {kind: self.outcome(kind) for kind in kinds}
        return [
            *seen.values(),
            "",
            self.goal,
            verdict(self.is_met(seen[Callsheet])) if Callsheet in seen else "",
        ]


ROWS = {
    "launch": Measured("Launch to first page", launch, "s", 3, most_repeats=5),
    "first-launch": Measured("The same, with an empty data folder", first_launch, "s", 3, most_repeats=3),
    "memory": Measured("Memory after start, all processes", memory, "MB", 2, most_repeats=1),
    "javascript": Measured("JavaScript for the editor, uncompressed", javascript, "KB", 10, most_repeats=1),
    "open": Measured(f"Open a {NODES}-node drawing", opening, "s", 3),
    "rename": Measured("Rename a node in it: select, type, see it drawn", renaming, "s", 5),
    "chain": Measured(f"Chain of {AGENTS} agents through the API", partial(chains, at_once=1), "s", 8),
    "twenty": Measured("20 of those at once", partial(chains, at_once=20), "s", 10, most_repeats=5),
    "actions": Observed(
        "Actions to build the triage team from nothing",
        actions,
        f"at most {MOST_ACTIONS}",
        lambda counted: counted.isdecimal() and int(counted) <= MOST_ACTIONS,
    ),
    "killed": Observed("Server killed in a run", killed, RESUMES, lambda seen: seen.startswith(RESUMES)),
}


def main() -> None:
    parser = harness.arguments(__doc__, ROWS, repeats=9)
    parser.add_argument("--only", nargs="+", choices=PRODUCTS, default=list(PRODUCTS))
    options = parser.parse_args()
    kinds = [PRODUCTS[name] for name in options.only]
    lines = []
    for row in map(ROWS.get, options.rows):
        lines.append([row.title, *row.cells(kinds, options.repeats)])
        harness.progress("  ".join(lines[-1]))
    floor = browser_alone(options.repeats) if {"open", "rename"} & set(options.rows) else ""
    harness.print_table(
        "Visual designers (SQLite, default settings)",
        ["", *(kind.title for kind in kinds), "Ratio", "Goal", ""],
        lines,
        f"Medians of up to {options.repeats}. {harness.machine()} {harness.pinned('autogenstudio')}. "
        f"Langflow is not measured. {floor}",
    )


if __name__ == "__main__":
    main()
