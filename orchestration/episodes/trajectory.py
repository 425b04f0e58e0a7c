"""A trajectory from a run's events, and as a file."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from orchestration.cells import defused
from orchestration.engine import paths
from orchestration.engine.events import Event
from orchestration.engine.values import as_text, plain
from orchestration.errors import BadInput

KEYS = ("round", "environment", "actions", "rewards", "total", "beliefs")
COLUMNS = {"environment": "environment", "actions": "move", "rewards": "reward"}
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}

Trajectory = Sequence[Mapping[str, Any]]


def rounds_in(events: Iterable[Event]) -> list[dict[str, Any]]:
    """The outermost workflow's rounds. One that was played again after an edit counts as it was last."""
    by_number: dict[int, dict[str, Any]] = {}
    count = None
    for event in events:
        if event["type"] == "round" and not paths.in_sub_workflow(event["path"]):
            by_number[event["round"]] = {key: event[key] for key in KEYS}
        elif event["type"] == "run_ended" and isinstance(event["output"], dict):
            count = event["output"].get("rounds")
        elif event["type"] == "run_resumed":
            count = None
    return list(by_number.values())[:count] if by_number else []


def as_jsonl(trajectory: Trajectory) -> str:
    return "".join(f"{orjson.dumps(plain(played)).decode()}\n" for played in trajectory)


def as_csv(trajectory: Trajectory) -> str:
    rows = [
        {
            "round": played["round"],
            **dict(cell for key, lead in COLUMNS.items() for cell in _cells(lead, plain(played[key]))),
            "total": played["total"],
        }
        for played in trajectory
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(["round", *(column for row in rows for column in row)]))
    writer.writeheader()
    writer.writerows(rows)
    # The mark tells a spreadsheet that the text is UTF-8.
    return "\ufeff" + text.getvalue()


def _cells(column: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _cells(f"{column}.{key}", inner)
    elif isinstance(value, int | float):
        yield defused(column), value
    else:
        yield defused(column), defused(as_text(value))


WRITERS = {"csv": as_csv, "jsonl": as_jsonl}


def format_of(path: Path | str) -> str:
    if (ending := Path(path).suffix.lower()[1:]) not in WRITERS:
        raise BadInput("The name of a trajectory's file must end in .csv or .jsonl.")
    return ending


def save(trajectory: Trajectory, path: Path | str) -> None:
    try:
        Path(path).write_text(WRITERS[format_of(path)](trajectory), encoding="utf-8", newline="")
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None
