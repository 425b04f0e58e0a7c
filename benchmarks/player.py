"""The drawing's and the player's speed: python -m benchmarks.player [--repeats N]

Runs go through the real server and a scripted model on loopback. Times are medians, in milliseconds.
"""

import argparse
import random
import statistics
import tempfile
import time

from playwright.sync_api import sync_playwright

from orchestration.drawing import ranks
from orchestration.drawing.svg import draw
from orchestration.spec.workflow import WorkflowSpec
from tests.support import teams
from tests.support.app import App
from tests.support.browser import launch
from tests.support.scripted import Hold, ScriptedServer, say

EVENTS_AN_ITEM = 4

NOTE_WHEN_PAINTED = """new MutationObserver((_, observer) => {
    if (!document.querySelector(".player[data-ready]")) return;
    observer.disconnect();
    setTimeout(() => (window.paintedAt = performance.now()));
}).observe(document, { subtree: true, attributeFilter: ["data-ready"] })"""

# The time from each move of the slider until the frame that shows it has been painted.
SCRUB = """async () => {
    const slider = document.querySelector('[data-control="slider"]');
    const times = [];
    for (let move = 0; move < 60; move++) {
        const began = performance.now();
        slider.value = Math.round((slider.max * ((move * 37) % 60)) / 60);
        slider.dispatchEvent(new Event("input"));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        times.push(performance.now() - began);
    }
    return times;
}"""

NOTE_WHEN_SHOWN = """(words) => new MutationObserver((_, observer) => {
    if (!document.querySelector(".p-stream")?.textContent.includes(words)) return;
    observer.disconnect();
    setTimeout(() => (window.shownAt = Date.now()));
}).observe(document, { subtree: true, childList: true })"""


def branching(count):
    """One and a half arrows for each node, some of them long."""
    chance = random.Random(count)
    nodes = {f"n{n}": {"then": []} for n in range(count)}
    for n in range(1, count):
        nodes[f"n{chance.randrange(max(0, n - 8), n)}"]["then"].append(f"n{n}")
    for _ in range(count // 2):
        source, target = sorted(chance.sample(range(count), 2))
        nodes[f"n{source}"]["then"].append(f"n{target}")
    return nodes


def mesh(count):
    return {f"n{n}": {"handoffs": [f"n{to}" for to in range(count) if to != n]} for n in range(count)}


def drawing_time(nodes, *, cached):
    workflow = WorkflowSpec.model_validate({"nodes": nodes})
    if not cached:
        ranks.arrange.cache_clear()
    began = time.perf_counter()
    draw(workflow, editable=True)
    return 1000 * (time.perf_counter() - began)


def drawings(repeats):
    shapes = {f"{count:,} nodes": branching(count) for count in (30, 100, 300, 2000)} | {
        "a mesh of 30": mesh(30)
    }
    for name, nodes in shapes.items():
        new, edited = (
            statistics.median(drawing_time(nodes, cached=cached) for _ in range(repeats))
            for cached in (False, True)
        )
        print(f"Draw {name}: {new:.0f} for a new structure, {edited:.0f} after an edit of text")


def opening(app, context, events, repeats):
    items = (events - 4) // EVENTS_AN_ITEM
    node = {"instructions": "Sum it up.", "for_each": f"list(range({items}))"}
    workflow = {"name": "Many", "limits": {"model_calls": items}, "nodes": {"each": node}}

    def reply(asked):
        return (
            f"**Summary** of {asked.last[-8:]}\n\n- It went well enough.\n- Nothing more is needed for now."
        )

    with ScriptedServer(reply) as server:
        run = teams.start(app, teams.upload(app, workflow, server), wait=True)
        teams.reaches(app, run, "finished")
    page = context.new_page()
    page.add_init_script(NOTE_WHEN_PAINTED)
    times = []
    for _ in range(repeats + 1):
        page.goto("about:blank")
        page.goto(run["url"])
        times.append(page.wait_for_function("window.paintedAt").json_value())
    frames = sorted(page.evaluate(SCRUB))
    page.close()
    opened = statistics.median(times[1:])
    print(f"Open {events:,} events: {opened:.0f}")
    print(f"Scrub them: {frames[30]:.0f} a frame, and {frames[56]:.0f} at the 95th percentile")
    return opened


def streaming_delay(app, context):
    """From the model sending a piece of its reply until the page shows it."""
    hold = Hold()
    with ScriptedServer(
        [say("Before, and after" + "." * 100).chunked(12, 0.05).held(hold, after_chunks=1)]
    ) as server:
        run = teams.start(app, teams.upload(app, teams.chain("writer"), server))
        page = context.new_page()
        page.goto(run["url"])
        page.locator(".p-stream", has_text="Before").wait_for()
        page.evaluate(NOTE_WHEN_SHOWN, "after")
        page.wait_for_timeout(random.uniform(100, 800))
        sent = time.time()
        hold.release()
        shown = page.wait_for_function("window.shownAt").json_value()
        teams.reaches(app, run, "finished")
        page.close()
    return shown - 1000 * sent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    drawings(repeats)
    with tempfile.TemporaryDirectory() as data, App(data) as app, sync_playwright() as playwright:
        browser = launch(playwright)
        context = app.sign_in(browser, bypass_csp=True)
        small, large = (opening(app, context, events, repeats) for events in (100, 10_000))
        print(f"10,000 events take {large / small:.1f} times as long as 100 (goal: at most 5)")
        delays = [streaming_delay(app, context) for _ in range(repeats)]
        print(f"Text on screen: {statistics.median(delays):.0f}, at worst {max(delays):.0f} (goal: 200)")
        browser.close()


if __name__ == "__main__":
    main()
