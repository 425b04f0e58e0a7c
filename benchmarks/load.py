"""Five-call runs, all submitted at once: python -m benchmarks.load [--stack sqlite] [--runs 1000]

Each stack is measured with one worker and with two. On SQLite, a second worker is a second `callsheet serve`.
"""

import argparse
import asyncio
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from statistics import median

import aiohttp
import psutil

from tests.support.cluster import Cluster
from tests.support.ledger import STEPS, Ledger
from tests.support.stacks import SQLITE
from tests.support.teams import chain, upload

WARM_UP_RUNS = 20
SETTLING_SECONDS = 10


def megabytes(processes):
    return sum(psutil.Process(app.process.pid).memory_info().rss for app in processes) / 2**20


class Load:
    def __init__(self, session, model, webs):
        self.session, self.model, self.webs = session, model, webs
        self.refusals = Counter()

    async def submit(self, number):
        url, name = self.webs[number % len(self.webs)].url, f"job-{number}"
        address = f"{url}/api/v1/workflows/{self.model.workflow}/runs"
        async with self.session.post(address, json={"input": name}) as response:
            if response.ok:
                self.model.runs[name] = await response.json()
            else:
                self.refusals[response.status] += 1

    async def any_are(self, status):
        address = f"{self.webs[0].url}/api/v1/workflows/{self.model.workflow}/runs?status={status}"
        async with self.session.get(address, raise_for_status=True) as response:
            return bool((await response.json())["runs"])

    async def work_off(self, numbers):
        """The seconds until all were accepted, and until all had ended."""
        began = time.perf_counter()
        await asyncio.gather(*map(self.submit, numbers))
        accepted = time.perf_counter() - began
        while self.model.in_flight or await self.any_are("queued") or await self.any_are("running"):
            await asyncio.sleep(0.1)
        return accepted, time.perf_counter() - began

    async def open_editor(self, address):
        began = time.perf_counter()
        async with self.session.get(address, raise_for_status=True) as response:
            await response.read()
        return time.perf_counter() - began


async def measure(model, webs, processes, runs):
    editor = webs[0].api(f"/workflows/{upload(webs[0], chain(*STEPS))}")["url"]
    headers = {"Authorization": f"Bearer {webs[0].token}"}
    connector = aiohttp.TCPConnector(limit=0, force_close=True)
    patience = aiohttp.ClientTimeout(total=1800)
    async with aiohttp.ClientSession(headers=headers, connector=connector, timeout=patience) as session:
        load = Load(session, model, webs)
        await load.work_off(range(runs, runs + WARM_UP_RUNS))
        await load.open_editor(editor)
        memory, opened = [megabytes(processes)], []
        work = asyncio.create_task(load.work_off(range(runs)))
        while not work.done():
            opened.append(await load.open_editor(editor))
            memory.append(megabytes(processes))
            await asyncio.sleep(0.5)
        accepted, ended = work.result()
    await asyncio.sleep(SETTLING_SECONDS)
    print(
        f"  accepted in {accepted:.1f} s, finished in {ended:.1f} s: {runs * len(STEPS) / ended:.0f} calls/s"
    )
    print(f"  the editor opened in {median(opened):.2f} s (median), {max(opened):.2f} s (worst)")
    print(f"  memory {memory[0]:.0f} MB before, {max(memory):.0f} at most, {megabytes(processes):.0f} after")
    assert not load.refusals, f"Refused, by status: {dict(load.refusals)}"


def scenario(stack, workers, runs, latency):
    with (
        tempfile.TemporaryDirectory() as data,
        Ledger(latency) as model,
        Cluster(data, stack=stack) as cluster,
    ):
        working = [cluster.add_worker() for _ in range(workers)]
        webs = [cluster.app] if cluster.has_broker else working
        model.serve(cluster.app)
        try:
            asyncio.run(measure(model, webs, {*webs, *working}, runs))
            model.check(cluster.app)
            assert not model.repeated, f"{len(model.repeated)} calls were made twice."
            print("  none lost or doubled")
        finally:
            print(cluster.app.log[-3000:], end="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--latency", type=float, default=0.2)
    given = parser.parse_args()
    with ExitStack() as exits:
        if "postgres" in given.stack:
            from tests.services import servers

            services, _, _ = exits.enter_context(servers.running())
        for stack in given.stack:
            for workers in given.workers:
                print(f"{stack}, {given.runs:,} runs, workers: {workers}", flush=True)
                scenario(
                    SQLITE if stack == "sqlite" else services.fresh(), workers, given.runs, given.latency
                )


if __name__ == "__main__":
    main()
