"""One page of a workflow's runs. The work is the same however many runs there are."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from designer.workflows.models import Workflow
from orchestration.errors import BadInput

from .models import Run
from .recording import one_line

PAGE_SIZE = 50
# A search reads this many runs, then offers to go on.
SEARCHED_AT_ONCE = 10_000


@dataclass
class Page:
    runs: list[Run]
    # Gives the next page as `before`. Empty on the last.
    older: str

    @property
    def is_changing(self) -> bool:
        return any(run.is_working for run in self.runs)


def page_of(workflow: Workflow, *, status: str = "", search: str = "", before: str = "") -> Page:
    runs = Run.objects.filter(workflow=workflow, purpose="").order_by("-created_at", "-id")
    if status:
        runs = runs.filter(status=status)
    if before:
        runs = _older_than(runs, before)
    horizon = None
    if words := one_line(search).casefold().split()[:10]:
        horizon = runs.values_list("created_at", "id")[SEARCHED_AT_ONCE : SEARCHED_AT_ONCE + 1].first()
        if horizon:
            runs = runs.filter(created_at__gte=horizon[0]).exclude(created_at=horizon[0], id__lt=horizon[1])
        for word in words:
            runs = runs.filter(searchable__contains=word)
    found = list(runs.defer("opening", "exchange", "replaced", "searchable", "tally")[: PAGE_SIZE + 1])
    shown = found[:PAGE_SIZE]
    last = (shown[-1].created_at, shown[-1].id) if len(found) > PAGE_SIZE else horizon
    return Page(shown, f"{last[0]:%Y%m%dT%H%M%S.%f}Z_{last[1].hex}" if last else "")


def run_before(run: Run) -> Run | None:
    earlier = Run.objects.filter(workflow=run.workflow_id, purpose="", created_at__lt=run.created_at)
    return earlier.order_by("-created_at").only("request_line").first()


def _older_than(runs: QuerySet[Run], cursor: str) -> QuerySet[Run]:
    try:
        time, run_id = cursor.split("_")
        created_at = datetime.strptime(time, "%Y%m%dT%H%M%S.%f%z")
        return runs.filter(created_at__lte=created_at).exclude(created_at=created_at, id__gte=UUID(run_id))
    except ValueError:
        raise BadInput("That is not a place in the list of runs. Start from the first page.") from None
