"""A simulation's speed: python -m benchmarks.simulation [--repeats N]

It plays the trade negotiation, which needs no model. Times are medians, in milliseconds.
"""

import argparse
import statistics
import tempfile
import time
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.player import NOTE_WHEN_PAINTED, SCRUB
from orchestration import Reward, Workflow
from orchestration.assets import folder
from tests.support.app import App
from tests.support.browser import launch

FEW, MANY = 100, 1000
GOAL = 12


def negotiation(rounds, *, formulas=False):
    workflow = Workflow.load(folder("fixtures") / "workflows" / "trade-negotiation.yaml")
    workflow.simulation.max_rounds, workflow.simulation.stop = rounds, "cap"
    for node in workflow.nodes.values() if formulas else ():
        terms = [f"{weight} * {name}" for name, weight in node.reward.weights.items()]
        node.reward = Reward(formula=" + ".join([str(node.reward.base), *terms]))
    return workflow


def milliseconds(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def compare(name, few, many, repeats):
    """The two sizes take turns, so that a busy machine slows both alike."""
    few()
    times = [(milliseconds(few), milliseconds(many)) for _ in range(repeats)]
    short, long = map(statistics.median, zip(*times, strict=True))
    print(
        f"{name}: {short:.0f} for {FEW} rounds, {long:.0f} for {MANY:,}: "
        f"{long / short:.1f} times (goal: at most {GOAL})"
    )


def on_server(app, rounds):
    stored = app.api("/workflows", {"source": negotiation(rounds).export("yaml").decode()})

    def run():
        finished = app.api(f"/workflows/{stored['id']}/runs", {"wait": True})
        assert finished["output"]["rounds"] == rounds
        return finished

    return run


def charts(context, run):
    page = context.new_page()
    page.add_init_script(NOTE_WHEN_PAINTED)
    page.goto(run["url"])
    opened = page.wait_for_function("window.paintedAt").json_value()
    assert page.locator(".p-chart").count() == 2
    frames = sorted(page.evaluate(SCRUB))
    page.close()
    print(
        f"Charts of {run['output']['rounds']:,} rounds: {opened:.0f} to open, "
        f"{frames[30]:.0f} a frame to scrub, and {frames[56]:.0f} at the 95th percentile"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    for name, formulas in (("With weights", False), ("With formulas", True)):
        build = partial(negotiation, formulas=formulas)
        compare(name, build(FEW).run, build(MANY).run, repeats)
    with tempfile.TemporaryDirectory() as data, App(data) as app:
        few, many = on_server(app, FEW), on_server(app, MANY)
        compare("Through the server", few, many, repeats)
        with sync_playwright() as playwright:
            context = app.sign_in(launch(playwright), bypass_csp=True)
            for run in (few, many):
                charts(context, run())


if __name__ == "__main__":
    main()
