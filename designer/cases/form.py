"""The form for one case, and a case made from a run."""

from dataclasses import dataclass

from django.http import QueryDict

from designer.runs import asking, jobs
from designer.runs.models import Run
from designer.runs.traffic import renames
from orchestration.cases.case import HEADINGS, Case, clean
from orchestration.drawing.tally import Tally
from orchestration.engine import paths
from orchestration.engine.events import Event
from orchestration.engine.summary import summarize
from orchestration.spec import WorkflowSpec
from orchestration.spec.fields import Input

NODE_LISTS = ("passes_through", "avoids")


@dataclass
class CaseForm:
    spec: WorkflowSpec
    case: Case
    error: str = ""

    @classmethod
    def from_post(cls, spec: WorkflowSpec, posted: QueryDict) -> "CaseForm":
        texts = {
            name: posted.getlist(name) if name in NODE_LISTS else posted.get(name, "") for name in HEADINGS
        }
        typed = {
            name: clean(posted.get(asking.PREFIX + name, "")) for name in [*spec.inputs, *spec.variables]
        }
        return cls(spec, Case.model_validate({**texts, "variables": _without_defaults(spec, typed)}))

    @property
    def fields(self) -> list[asking.Asked]:
        """The workflow's inputs, and any variable that the case sets."""
        set_here = {name: Input(default="") for name in self.case.variables if name in self.spec.variables}
        entered = {asking.PREFIX + name: text for name, text in self.case.variables.items()}
        return asking.fields_for(set_here | self.spec.inputs, entered)

    @property
    def nodes(self) -> list[tuple[str, str]]:
        """With those that the case names and the workflow has lost, so that saving drops none unseen."""
        named = [self.case.answered_by, *self.case.passes_through, *self.case.avoids]
        lost = {key: f"{key} (removed)" for key in named if key and key not in self.spec.nodes}
        return [*((key, self.spec.name_of(key)) for key in self.spec.nodes), *lost.items()]

    @property
    def asks_a_person(self) -> bool:
        return bool(self.case.person) or any(
            node.kind in ("person", "workflow") or node.needs_approval for node in self.spec.nodes.values()
        )


def _without_defaults(spec: WorkflowSpec, typed: dict[str, str]) -> dict[str, str]:
    """A default that was left alone is not stored, so that the case follows a change to it."""
    defaults = {**spec.variables, **{name: field.default for name, field in spec.inputs.items()}}
    return {
        name: text
        for name, text in typed.items()
        if name in defaults and text != clean(asking.as_typed(defaults[name]))
    }


def case_from(run: Run) -> Case:
    """Expects what this run did: its path, who answered, and the same answers from people."""
    events, head = run.events(), run.workflow.head
    job, summary, spec = jobs.job_of(run, events), summarize(events), head.spec()
    ids = Tally().add(events).ids_in(spec, renames(head, [run.revision.number])[run.revision.number])
    return Case(
        input=asking.as_typed(job.input),
        variables=_without_defaults(
            spec, {name: asking.as_typed(value) for name, value in job.variables.items()}
        ),
        answered_by=ids.get(summary.answered_by or "", ""),
        passes_through=[key for key in spec.nodes if key in ids.values()],
        person=[] if job.rehearsal else _what_people_said(events),
    )


def _what_people_said(events: list[Event]) -> list[str]:
    wants, lines = {}, []
    for event in events:
        if event.get("effect") != "person" or paths.asks_to_repeat(event["path"]):
            continue
        if event["type"] == "effect_started":
            wants[event["path"]] = event["request"]["wants"]
        elif outcome := event.get("outcome"):
            text = " ".join(outcome["text"].split())
            if wants[event["path"]] == "approval":
                text = "approve" if outcome["approved"] else f"reject: {text}".removesuffix(": ")
            lines.append(text)
    return lines
