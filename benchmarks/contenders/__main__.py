"""One engine in a process of its own. It reads a job from each line of input, and prints what it took."""

import asyncio
import cProfile
import json
import sys
import time
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

from . import WORD


async def serve(contender: str, folder: Path) -> None:
    module_name, _, class_name = contender.partition(":")
    module = import_module(f"{__package__}.{module_name}")
    engines, teams = {}, {}
    answers, sys.stdout = sys.stdout, sys.stderr

    while line := await asyncio.to_thread(sys.stdin.readline):
        job = json.loads(line)
        url, shape, size, runs = job["url"], job["shape"], job["size"], job["runs"]
        if url not in engines:
            engines[url] = getattr(module, class_name or "Engine")(url, folder)
        build = getattr(engines[url], shape)
        if getattr(module, "STATEFUL", False):
            starts = [build(size) for _ in range(runs)]
        else:
            if (url, shape, size) not in teams:
                teams[url, shape, size] = build(size)
            starts = [teams[url, shape, size]] * runs

        with cProfile.Profile() if job.get("profile") else nullcontext() as profile:
            cpu, wall = time.process_time(), time.perf_counter()
            if job["together"]:
                texts = await asyncio.gather(*(start() for start in starts))
            else:
                texts = [await start() for start in starts]
            wall = time.perf_counter() - wall
            # What an engine puts off until after its answer is its work too.
            await asyncio.sleep(0.03)
            took = {"cpu": time.process_time() - cpu, "wall": wall}
        if profile:
            profile.dump_stats(job["profile"])
        words = sum(text.count(WORD) for text in texts)
        print(json.dumps(took | {"words": words}), file=answers, flush=True)


asyncio.run(serve(sys.argv[1], Path(sys.argv[2])))
