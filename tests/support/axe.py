"""Runs axe-core, from the axe-playwright-python package, on a page."""

from axe_playwright_python.sync_playwright import Axe


def serious_violations(page):
    """One line for each element with a serious or critical accessibility fault."""
    found = Axe().run(page).response["violations"]
    return [
        f"{violation['id']} at {node['target']}: {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
