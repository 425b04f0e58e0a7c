"""Structural edits in the editor, in Chromium against a real server: python -m benchmarks.editor

Opening a drawing and renaming a node are in benchmarks.designers, beside a peer.
"""

import json
import sys
import threading
from statistics import median

from tests.support.app import OPENER, App

from . import harness
from .browser import chromium, painted
from .harness import figure, seconds, verdict

MOST_GROWTH = 10


def tree(size):
    """Agents that each lead to two more, with half as many calls again: 1.5 arrows a node."""
    nodes = {}
    for place in range(size):
        then = [f"n{child}" for child in (2 * place + 1, 2 * place + 2) if child < size]
        calls = [f"n{place + 1}"] if place % 2 and place + 1 < size else []
        nodes[f"n{place}"] = {"name": f"N{place}", "instructions": "Help.", "then": then, "calls": calls}
    return nodes


def mesh(size):
    ids = [f"n{place}" for place in range(size)]
    return {key: {"instructions": "Help.", "calls": [other for other in ids if other != key]} for key in ids}


def store(app, nodes):
    return app.api("/workflows", {"source": json.dumps({"nodes": nodes})})["url"]


def open_drawing(page, url):
    page.goto(url, wait_until="commit")
    painted(page, "[data-ready] .node")


def add_connected(page, source, number):
    """The time from choosing the kind of arrow to seeing the new node, in a drawing laid out afresh."""
    page.locator(f"[data-node={source}] .handle").dispatch_event("click")
    choice = page.wait_for_selector("#floating:not([hidden]) [value=then]")
    new_node = f"[data-node=agent{f'_{number}' if number > 1 else ''}]"
    return seconds(lambda: (choice.dispatch_event("click"), painted(page, new_node)))


def structural_edit(app, page, nodes, repeats):
    """The median edit, and the slowest answer that another request got meanwhile."""
    open_drawing(page, store(app, nodes))
    waits, done = [], threading.Event()

    def ask():
        while not done.wait(0.02):
            waits.append(seconds(lambda: OPENER.open(f"{app.url}/healthz").close()))

    asker = threading.Thread(target=ask)
    asker.start()
    try:
        edits = [add_connected(page, f"n{number}", number) for number in range(1, repeats + 1)]
    finally:
        done.set()
        asker.join()
    return median(edits), max(waits)


def main():
    drawings = {"tree30": tree(30), "tree300": tree(300), "mesh30": mesh(30), "tree1000": tree(1000)}
    options = harness.arguments(__doc__, drawings, repeats=7).parse_args()
    with harness.scratch() as data, App(data) as app, chromium() as browser:
        page = app.sign_in(browser).new_page()
        edits = {name: structural_edit(app, page, drawings[name], options.repeats) for name in options.rows}

    goal = MOST_GROWTH * edits["tree30"][0] if "tree30" in edits else None
    met = {name: edits[name][0] <= goal for name in ("tree300", "mesh30") if goal and name in edits}
    harness.print_table(
        "Adding a connected node",
        ["Drawing", "See it drawn", "Slowest other request", f"At most {MOST_GROWTH} times tree30"],
        [
            [name, figure(edit, "s"), figure(wait, "s"), verdict(met[name]) if name in met else ""]
            for name, (edit, wait) in edits.items()
        ],
    )
    return not all(met.values())


if __name__ == "__main__":
    sys.exit(main())
