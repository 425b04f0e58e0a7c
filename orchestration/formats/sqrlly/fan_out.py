"""The small scripts that give a fan-out sqrlly's way of reading a manifest and of naming its results."""

from .wording import quoted

READ_MANIFEST = '''\
import json
import re


def main(outputs):
    """The list in the manifest, which may be fenced, or under "items"."""
    text = str(outputs[{parent}] or "").strip()
    fenced = re.search(r"```(?:json)?([\\s\\S]*?)```", text)
    for candidate in [text, fenced.group(1) if fenced else ""]:
        try:
            found = json.loads(candidate)
        except ValueError:
            continue
        if isinstance(found, dict):
            found = found.get("items")
        if isinstance(found, list):
            return found
    return {nothing}
'''
NAME_BRANCHES = '''\
import json


def main({parameters}):
    """Each branch under its id, as JSON."""
    branches = {{}}
    items = {items}
    for place, text in enumerate({results}):
        name = items[place] if items else place
        if isinstance(name, dict):
            name = name.get("id", "unknown")
        if text is not None:
            branches[{prefix} + str(name)] = {entry}
    return json.dumps(branches)
'''
FAIL = """\
def main():
    raise RuntimeError("Not every item finished")
"""
LIST_WORKTREES = '''\
import json


def main(worktrees):
    """The branches' worktrees, as JSON."""
    return json.dumps([folder for step, folder in worktrees.items() if step.startswith({results})])
'''


def read_manifest(parent: str, *, has_file: bool) -> str:
    return READ_MANIFEST.format(parent=quoted(parent), nothing=None if has_file else [])


def name_branches(parent: str, items: str | None, results: str, view: str) -> str:
    if view == "branch_worktrees":
        return LIST_WORKTREES.format(results=quoted(f"{results}/"))
    worktree = f"worktrees.get({quoted(results + '/')} + str(place))"
    return NAME_BRANCHES.format(
        parameters=", ".join(filter(None, [items, results, "worktrees" * (view == "branch_map")])),
        items=items,
        results=results,
        prefix=quoted(f"{parent}::"),
        entry="text" if view == "branches" else f'{{"output": text, "worktree": {worktree}}}',
    )
