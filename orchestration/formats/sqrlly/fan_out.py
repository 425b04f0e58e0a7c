"""The small scripts that give a fan-out sqrlly's way of reading a manifest and of naming its results."""

from orchestration.spec.names import reference

from .wording import quoted

READ_MANIFEST = '''\
import json
import re


def main({parameter}):
    """The list in the manifest, which may be fenced, or under "items"."""
    text = str({manifest} or "").strip()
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
LIST_WORKTREES = '''\
import json


def main(worktrees):
    """The branches' worktrees, as JSON."""
    return json.dumps(worktrees.get({results}) or [])
'''


def read_manifest(parent: str, *, has_file: bool) -> str:
    manifest = reference(parent)
    return READ_MANIFEST.format(
        parameter=manifest.split("[")[0], manifest=manifest, nothing=None if has_file else []
    )


def name_branches(parent: str, items: str | None, results: str, view: str) -> str:
    if view == "branch_worktrees":
        return LIST_WORKTREES.format(results=quoted(results))
    return NAME_BRANCHES.format(
        parameters=", ".join(filter(None, [items, results])),
        items=items,
        results=results,
        prefix=quoted(f"{parent}::"),
        entry="text" if view == "branches" else '{"output": text, "worktree": None}',
    )
