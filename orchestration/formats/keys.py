"""Keeps keys and passwords out of what is imported and exported."""

import re
from typing import Any

from orchestration.spec import WorkflowSpec

from .reading import Loaded, located
from .yaml_tree import line_of

KEY_NAME = re.compile(
    r"(.*[_-])?(api[_-]?key|(secret|access|private|subscription)[_-]?key|(api|auth|access|bearer)[_-]?token"
    r"|client[_-]?secret)",
    re.IGNORECASE,
)
# These words are ordinary as names of variables, but are credentials in the places listed.
CREDENTIAL_NAME = re.compile(r"(.*[_-])?(authorization|token|secret|password|cookie)", re.IGNORECASE)
CREDENTIAL_PLACES = ("headers", "extra_headers", "env", "query", "extra")
NAMED_BY_THE_AUTHOR = ("nodes", "files", "workflows", "inputs", "models", "commands", "memories")
KEY_TEXT = re.compile(
    r"(?<![\w-])(sk-(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Za-z0-9]{20})[\w-]{20,}|gsk_\w{40,}|AIza[\w-]{35}"
    r"|gh[pousr]_\w{36,}|github_pat_\w{40,}|hf_[A-Za-z0-9]{30,}|xox[abp]-[\w-]{20,}|AKIA[A-Z0-9]{16})",
    re.ASCII,
)
REMOVED = "KEY-REMOVED"
WHERE_KEYS_GO = "Keys belong in a connection or a stored secret, never in a file."


def drop_keys(data: Any, notes: list[str], place: str = "") -> Any:
    """`data` without its keys. Each one that is dropped adds a note."""
    if isinstance(data, str):
        if len(data) < 20 or not KEY_TEXT.search(data):
            return data
        notes.append(located(f"A key in “{place}” was replaced by {REMOVED}. {WHERE_KEYS_GO}", line_of(data)))
        return KEY_TEXT.sub(REMOVED, data)
    if isinstance(data, list):
        return [drop_keys(item, notes, place) for item in data]
    if not isinstance(data, dict):
        return data
    kept = {}
    for name, value in data.items():
        if not (isinstance(value, str) and _is_key(name, value, place)):
            kept[name] = drop_keys(value, notes, name)
            continue
        notes.append(located(f"The key in “{name}” was left out. {WHERE_KEYS_GO}", line_of(name)))
        if place == "variables":
            kept[name] = ""
    return kept


def _is_key(name: str, value: str, place: str) -> bool:
    if place in NAMED_BY_THE_AUTHOR or not value or "{{" in value:
        return False
    return bool(KEY_NAME.fullmatch(name) or (place in CREDENTIAL_PLACES and CREDENTIAL_NAME.fullmatch(name)))


def without_keys(workflow: WorkflowSpec) -> Loaded:
    notes: list[str] = []
    data = drop_keys(workflow.to_data(), notes)
    return Loaded(WorkflowSpec.model_validate(data) if notes else workflow, notes)
