"""Earlier runs, seen on the workflow as it is drawn now: their renamed nodes, and their tallies as one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import orjson

from designer.workflows.models import Revision
from orchestration.drawing.tally import Tally
from orchestration.engine.paths import INSIDE, part_for

from .models import Run

RUNS_IN_OVERLAY = 500


def renames(revision: Revision, numbers: Iterable[int]) -> dict[int, dict[str, str]]:
    """For each earlier revision, by number, the ids that its renamed nodes have in `revision`."""
    wanted = sorted(set(numbers), reverse=True)
    between = revision.workflow.revisions.filter(
        number__gt=min(wanted, default=revision.number), number__lte=revision.number
    )
    steps = list(between.exclude(renamed={}).order_by("number").values_list("number", "renamed"))
    since: dict[int, dict[str, str]] = {}
    ids: dict[str, str] = {}
    for number in wanted:
        while steps and steps[-1][0] > number:
            ids = ids | {was: ids.get(now, now) for was, now in steps.pop()[1].items()}
        since[number] = ids
    return since


def renamed_path(path: str, ids: Mapping[str, str]) -> str:
    """The same place in a later revision. What is inside a sub-workflow has ids of its own."""
    outer, inside, rest = path.partition(f"/{INSIDE}/")
    parts = {
        f"{mark}{part_for(was)}": f"{mark}{part_for(now)}"
        for was, now in ids.items()
        for mark in ("", "#loop:")
    }
    return "/".join(parts.get(part, part) for part in outer.split("/")) + inside + rest


def added_up(revision: Revision, tallies: Iterable[tuple[int, str]]) -> Tally:
    """Takes stored tallies, each with the number of the revision that it was counted on."""
    by_revision: dict[int, Tally] = defaultdict(Tally)
    for number, stored in tallies:
        if stored:
            by_revision[number].include(orjson.loads(stored))
    total, spec = Tally(), revision.spec()
    for number, renamed in renames(revision, by_revision).items():
        total.include(by_revision[number].to_data(), by_revision[number].ids_in(spec, renamed))
    return total


@dataclass
class Traffic:
    tally: Tally
    rehearsals: bool


def traffic_of(head: Revision) -> Traffic:
    """The latest runs of the whole workflow. Rehearsals count only while there is nothing else."""
    latest = Run.objects.filter(workflow=head.workflow, purpose="").order_by("-created_at", "-id")
    rows = latest.values_list("rehearsal", "choices", "revision__number", "tally")[:RUNS_IN_OVERLAY]
    whole = [
        (rehearsal, (number, tally))
        for rehearsal, choices, number, tally in rows
        if tally and "node" not in choices
    ]
    real = [counted for rehearsal, counted in whole if not rehearsal]
    return Traffic(added_up(head, real or [counted for _, counted in whole]), rehearsals=not real)
