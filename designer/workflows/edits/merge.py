"""Brings a change that was made to an older revision into the latest one."""

from typing import Any

from orchestration.errors import BadInput
from orchestration.formats.yaml_file import from_data
from orchestration.spec import WorkflowSpec

ABSENT: Any = object()


class Clash(BadInput):
    """Someone else changed the same thing first."""


def merge(base: WorkflowSpec, mine: WorkflowSpec, theirs: WorkflowSpec) -> WorkflowSpec:
    if theirs is base or theirs == base:
        return mine
    return from_data(_merge(base.to_data(), mine.to_data(), theirs.to_data(), [])).workflow


def _merge(base: Any, mine: Any, theirs: Any, path: list[str]) -> Any:
    if mine == base:
        return theirs
    if theirs in (base, mine):
        return mine
    if isinstance(mine, dict) and isinstance(theirs, dict):
        base = base if isinstance(base, dict) else {}
        merged = {
            key: _merge(base.get(key, ABSENT), mine.get(key, ABSENT), theirs.get(key, ABSENT), [*path, key])
            for key in mine | theirs
        }
        return {key: value for key, value in merged.items() if value is not ABSENT}
    raise Clash(f"“{' › '.join(path)}” was also changed somewhere else meanwhile.")
