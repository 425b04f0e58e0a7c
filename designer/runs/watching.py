"""Waiting for news of a run. A waiter holds no connection from the pool."""

import time
from itertools import groupby
from typing import Any

from django.db import connection
from django.http import Http404

from designer.turns import step_aside
from orchestration.engine.events import Event

from .live import Topic, endings, live
from .models import WORKING, Run

# Browsers open six connections to a site, so a poll must give its own back soon.
POLL_SECONDS = 0.7
# Lets a few more words arrive, so that a fast model does not cost a request for each.
GATHER_SECONDS = 0.06


def until_settled(run: Run, seconds: float) -> None:
    """Returns once the run has ended or waits for a person, or the time is up, with its status refreshed."""
    deadline = time.monotonic() + seconds
    cursor = ""
    while run.is_working and not live().closed and (left := deadline - time.monotonic()) > 0:
        _, cursor = _wait(endings(run.id), cursor, min(left, 1))
        run.status = _status(run)


def news(run: Run, after: int, cursor: str) -> dict[str, Any]:
    """What happened after event `after` and text `cursor`. Waits a little if nothing has."""
    notes, cursor = live().read(run.id, cursor)
    if run.is_under_way and not _texts(notes) and not run.entries.filter(seq__gt=after).exists():
        notes, cursor = _wait(run.id, cursor, POLL_SECONDS)
    if run.status in WORKING and _texts(notes):
        time.sleep(GATHER_SECONDS)
        more, cursor = live().read(run.id, cursor)
        notes += more
    # The status first: whoever is told that the run has ended must also get its last events.
    return {"status": _status(run), "events": run.events(after), "texts": _texts(notes), "text": cursor}


def _status(run: Run) -> str:
    for status in Run.objects.filter(id=run.id).values_list("status", flat=True):
        return str(status)
    raise Http404


def _wait(topic: Topic, cursor: str, seconds: float) -> tuple[list[Event], str]:
    step_aside()
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()
    return live().read(topic, cursor, seconds)


def _texts(notes: list[Event]) -> list[Event]:
    texts = (note for note in notes if note["type"] == "text")
    stretches = (list(same) for _, same in groupby(texts, lambda note: (note["path"], note["kind"])))
    return [{**same[0], "text": "".join(note["text"] for note in same)} for same in stretches]
