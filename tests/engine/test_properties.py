"""Random graphs with conditions, loops, gates and fan-out give one result, whatever the schedule or crash."""

import asyncio
import random
import zlib

import pytest

from orchestration.engine.execution import Execution, Job
from orchestration.engine.logfile import MemoryStore
from orchestration.engine.summary import summarize
from orchestration.spec.checks import require_runnable
from orchestration.tools.host import Host
from tests.support.running import flow
from tests.support.scripted import ScriptedServer, call, error, say


def random_workflow(seed):
    pick = random.Random(seed)
    ids = [f"n{number}" for number in range(pick.randint(3, 7))]
    nodes = {}
    for place, node_id in enumerate(ids):
        node = nodes[node_id] = {
            "then": [],
            "join": pick.choice(["any"] * 4 + ["all"]),
            "route": pick.choice(["all"] * 4 + ["first"]),
        }
        for target in pick.sample(ids[place + 1 :], min(len(ids) - place - 1, pick.randint(1, 3))):
            node["then"].append(
                {
                    "to": target,
                    **pick.choice([{}, {}, {"if": "'7' not in str(output)[:3]"}, {"otherwise": True}]),
                }
            )
        if pick.random() < 0.3:
            node["then"].append(
                {
                    "to": pick.choice(ids[: place + 1]),
                    "if": "'1' in str(output)",
                    "loop": 2,
                    "carry_on": pick.random() < 0.9,
                }
            )
        node |= pick.choice(
            [
                {},
                {},
                {"for_each": "[1, 2, 3]"},
                {"gate": {"contains": "3", "blocking": False, "retries": 1}},
                {"handoffs": ["expert"]},
                {"calls": ["expert"]},
            ]
        )
    return flow(nodes | {"expert": {}}, start=ids[: pick.randint(1, 2)], limits={"model_calls": 10_000})


def model(schedule):
    """Its reply depends on all that it was shown, and its delay on the schedule."""

    def reply(asked):
        number = zlib.crc32(asked.text.encode())
        if number % 60 == 0:
            chosen = error(400)
        elif asked.tools and not asked.results and number % 2:
            chosen = call(asked.tools[0], input=str(number)) + call(asked.tools[0], input="again")
        else:
            chosen = say(str(number))
        return chosen.after(schedule.random() / 300) if schedule else chosen

    return reply


async def execute(workflow, server, history=()):
    store = MemoryStore()
    await Execution(
        Job(workflow, "go"), models=server.models(), host=Host(), store=store, history=history
    ).run()
    return [*history, *store.events]


def essence(events):
    summary = summarize(events)
    ends = sorted(
        (event["path"], event["type"])
        for event in events
        if event["type"] in ("node_finished", "node_skipped")
    )
    return summary.status, summary.output, summary.error, summary.outputs, sorted(summary.path), ends


@pytest.mark.parametrize("seed", range(30))
def test_any_schedule_gives_the_same_result(seed):
    workflow = random_workflow(seed)
    require_runnable(workflow)

    async def compare(server):
        results = []
        for schedule in range(3):
            server.play(model(random.Random(schedule)))
            results.append(essence(await execute(workflow, server)))
        assert results[0] == results[1] == results[2]
        assert "unexpected" not in str(results[0][2])

    with ScriptedServer() as server:
        asyncio.run(compare(server))


# Two of the seeds make long runs, and every event is another crash to try.
@pytest.mark.parametrize(
    "seed", [*range(30, 37), 38, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (37, 39))]
)
def test_a_crash_at_any_event_gives_the_same_result_and_repeats_no_finished_call(seed):
    workflow = random_workflow(seed)

    def model_outcomes(events):
        return sum(event["type"] in ("effect_finished", "effect_failed") for event in events)

    async def compare(server):
        whole = await execute(workflow, server)
        for cut in range(1, len(whole)):
            before = server.calls
            assert essence(await execute(workflow, server, whole[:cut])) == essence(whole)
            assert server.calls - before == model_outcomes(whole) - model_outcomes(whole[:cut])

    with ScriptedServer(model(None), record=False) as server:
        asyncio.run(compare(server))
