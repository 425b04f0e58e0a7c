import asyncio

from tests.support.running import flow, play
from tests.support.scripted import Hold, say

SECONDS = 1
LIMITS = {"minutes": SECONDS / 60}


async def slowly(question):
    await asyncio.sleep(SECONDS + 0.1)
    return True


def test_waiting_for_a_person_does_not_count_and_the_clock_then_goes_on():
    workflow = flow({"approve": {"kind": "person", "then": "a"}, "a": {}}, limits=LIMITS)
    result, _ = play(workflow, say("late").held(Hold()), ask=slowly)
    assert (result.status, result.path) == ("stopped", ["approve", "a"])
    assert "minutes" in result.error
