"""Keeps a run's row and its questions in step with its journal. Callers hold the row's lock."""

import re
import time
import uuid
from collections.abc import Sequence

import orjson
from django.db import transaction
from django.utils import timezone

from designer.accounts import budgets
from orchestration.drawing.tally import Tally
from orchestration.engine.events import Event
from orchestration.engine.summary import summarize
from orchestration.engine.values import as_text
from orchestration.episodes.report import for_people

from .live import announce_end
from .models import Entry, Question, Run, encode

STOPPED_BY_A_PERSON = "The run was stopped."
EMPHASIS = re.compile(r"\*\*|`+|(?:^|(?<= ))#{1,6} ")
LINE_LENGTH = 300
SEARCHED_LENGTH = 2000
SETTLED = [
    "status", "opening", "due_at", "stop_requested", "ended_at", "tokens", "cost", "tally",
    "exchange", "request_line", "result_line", "searchable",
]  # fmt: skip


def one_line(text: str, length: int = LINE_LENGTH) -> str:
    """The start of a text, in a form that any database stores."""
    return " ".join(text[: length * 2].replace("\0", " ").split())[:length].encode(errors="replace").decode()


def describe(run: Run, request: str, result: str = "", answered_by: str | None = None) -> None:
    if run.chat:
        run.exchange = encode({"request": request, "result": result, "answered_by": answered_by})
    run.request_line, run.result_line = one_line(request), EMPHASIS.sub("", one_line(result))
    run.searchable = f"{one_line(request, SEARCHED_LENGTH)}\n{one_line(result, SEARCHED_LENGTH)}".casefold()


def question_id(run_id: uuid.UUID, event: Event) -> uuid.UUID:
    return uuid.uuid5(run_id, f"{event['hash']} {event['path']!a}")


def note_question(run_id: uuid.UUID, event: Event) -> None:
    """Takes any event of a person's effect."""
    if event["type"] == "effect_started":
        Question.objects.get_or_create(
            id=question_id(run_id, event), run_id=run_id, defaults={"asked": encode(event)}
        )
    else:
        Question.objects.filter(id=question_id(run_id, event)).delete()


def settle(run: Run, events: Sequence[Event]) -> None:
    """Copies the ending of `events`, the whole journal, to the row."""
    summary = summarize(events)
    usage = summary.usage
    run.status, run.opening, run.due_at, run.stop_requested = summary.status, "", None, False
    run.ended_at = None if run.is_under_way else timezone.now()
    if (dollars := (usage.cost or 0) - (run.cost or 0)) > 0:
        budgets.add_dollars(run.workspace_id, dollars)
    run.tokens, run.cost = usage.input_tokens + usage.output_tokens, usage.cost
    run.tally = encode(Tally().add(events).to_data())
    outcome = summary.error or as_text(for_people(summary.output))
    describe(run, as_text(events[0]["input"]), outcome, summary.answered_by)
    run.save(update_fields=SETTLED)
    if not run.is_resumable and any(event.get("effect") == "person" for event in events):
        run.questions.exclude(id__in=[question_id(run.id, event) for event in summary.questions]).delete()
    transaction.on_commit(lambda: announce_end(run.id))


def close(run: Run, status: str, reason: str) -> None:
    """Ends a run that no engine is working on, so that its journal too says why."""
    events = run.events()
    ending: Event = {"type": "run_ended", "status": str(status), "error": reason, "variables": {}}
    ending |= dict.fromkeys(["output", "answered_by", "error_node"])
    for event in [ending] if events else [orjson.loads(run.opening), ending]:
        events.append({**event, "seq": len(events) + 1, "t": time.time()})
        Entry.objects.create(run=run, seq=len(events), line=encode(events[-1]))
    settle(run, events)
