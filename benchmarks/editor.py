"""The editor's speed, in Chromium against a real server: python -m benchmarks.editor [REPEATS]"""

import json
import sys
import tempfile
import threading
import time
from statistics import median

from playwright.sync_api import sync_playwright

from tests.support.app import OPENER, App
from tests.support.browser import launch

# Resolves once a frame has been painted in which the selector matches.
PAINTED = """selector => new Promise(function look(resolve) {
  requestAnimationFrame(() => document.querySelector(selector) ? setTimeout(resolve) : look(resolve));
})"""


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


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def open_drawing(page, url):
    page.goto(url, wait_until="commit")
    page.evaluate(PAINTED, "[data-ready] .node")


def rename(page, node_id):
    """Select, type, and see the name drawn by the server."""
    page.locator(f"[data-node={node_id}]").dispatch_event("click")
    page.evaluate(PAINTED, f"#panel:not([inert]) #panel-node[value={node_id}]")
    page.fill("#panel .title", f"Renamed {node_id}")
    page.evaluate(PAINTED, f"[data-node=renamed_{node_id}]")


def add_connected(page, source, number):
    """The time from choosing the kind of arrow to seeing the new node, in a drawing laid out afresh."""
    page.locator(f"[data-node={source}] .handle").dispatch_event("click")
    choice = page.wait_for_selector("#floating:not([hidden]) [value=then]")
    new_node = f"[data-node=agent{f'_{number}' if number > 1 else ''}]"
    return seconds(lambda: (choice.dispatch_event("click"), page.evaluate(PAINTED, new_node)))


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


def main(repeats):
    with tempfile.TemporaryDirectory() as data, App(data) as app, sync_playwright() as playwright:
        page = app.sign_in(launch(playwright)).new_page()
        url = store(app, tree(100))
        open_drawing(page, url)
        scripts = "performance.getEntriesByType('resource').filter(file => file.name.endsWith('.js'))"
        size = page.evaluate(f"{scripts}.reduce((sum, file) => sum + file.decodedBodySize, 0)")
        opening = median(seconds(lambda: open_drawing(page, url)) for _ in range(repeats))
        renames = []
        for number in range(repeats):
            # Typing is sent at once only after a pause.
            page.wait_for_timeout(400)
            renames.append(seconds(lambda node_id=f"n{number}": rename(page, node_id)))
        rows = [
            ("JavaScript, uncompressed, with htmx (KB)", size / 1000, 168),
            ("Open a 100-node drawing (s)", opening, 0.4),
            ("Select a node in it, rename, see it drawn (s)", median(renames), 0.27),
        ]
        drawings = {
            "30 nodes": tree(30),
            "300 nodes": tree(300),
            "a mesh of 30": mesh(30),
            "1,000 nodes": tree(1000),
        }
        edits = {name: structural_edit(app, page, nodes, repeats) for name, nodes in drawings.items()}
        for name, (edit, wait) in edits.items():
            goal = 10 * edits["30 nodes"][0] if name in ("300 nodes", "a mesh of 30") else None
            rows += [
                (f"Add a connected node to {name} (s)", edit, goal),
                ("  slowest other request (s)", wait, None),
            ]

    for name, value, goal in rows:
        verdict = "" if goal is None else f"  goal {goal:.3g}: {'met' if value <= goal else 'MISSED'}"
        print(f"{name:<50}{value:8.3f}{verdict}")
    return any(goal is not None and value > goal for _, value, goal in rows)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 7))
