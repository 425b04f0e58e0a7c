"""The Run form, for a single run or the first message of a chat."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from designer.accounts.access import WorkspaceRequest
from designer.connections.actions import host_for, model_connections, models_of
from designer.connections.models import Connection
from designer.connections.reach import Needs, unmet_needs
from designer.workflows.models import Workflow
from orchestration.engine.preflight import presets_used_by
from orchestration.errors import BadInput
from orchestration.spec import Preset, WorkflowSpec
from orchestration.spec.checks import check
from orchestration.tools.commands import all_nodes

from . import actions, asking, jobs
from .jobs import Choices
from .models import Run


class RunForm:
    def __init__(self, request: WorkspaceRequest, workflow: Workflow, entered: Mapping[str, Any]) -> None:
        self.request, self.workflow = request, workflow
        self.spec = workflow.head.spec()
        self.input = asking.typed(entered.get("input", ""))
        self.fields = asking.fields_for(self.spec.inputs, entered)
        self.choices = Choices(
            **{name: entered.get(name, "").replace("\0", "").strip() for name in vars(Choices())}
        )
        self.error = ""
        self.was_rehearsal = False

    def start(self, *, rehearsal: bool, as_chat: bool = False) -> Run | None:
        """None if it was refused. The form then says why."""
        if (variables := asking.read(self.fields)) is None:
            return None
        try:
            return actions.start(
                self.workflow.head,
                self.request.user,
                input=self.input,
                variables=variables,
                rehearsal=rehearsal,
                choices=self.choices,
                as_chat=as_chat,
            )
        except BadInput as error:
            self.error, self.was_rehearsal = str(error), rehearsal
            return None

    @cached_property
    def connections(self) -> list[Connection]:
        return list(model_connections(self.request.workspace))

    @cached_property
    def to_run(self) -> WorkflowSpec:
        with suppress(BadInput):
            return jobs.workflow_for(self.request.workspace, self.workflow.head, self.choices)
        return self.spec

    @cached_property
    def problems(self) -> list[str]:
        """What has to be mended in the drawing."""
        return [
            problem.sentence(self.to_run) for problem in check(self.to_run) if problem.severity == "error"
        ]

    @cached_property
    def needs(self) -> Needs:
        """The programs and hosts that an admin has yet to allow."""
        return unmet_needs(self.request.workspace, self.to_run)

    @cached_property
    def uses_a_model(self) -> bool:
        return any(presets_used_by(node) for _, _, node in all_nodes(self.to_run))

    @property
    def lacks_a_model(self) -> bool:
        return self.uses_a_model and not self.connections

    @cached_property
    def model_problem(self) -> str | None:
        default = next(iter(self.to_run.models.values()), Preset())
        return models_of(host_for(self.request.workspace)).problem(default) if self.uses_a_model else None

    @property
    def node_name(self) -> str:
        return self.spec.name_of(self.choices.node)


def entered_for(run: Run) -> dict[str, str]:
    """The form as it was filled in for an earlier run."""
    job = jobs.job_of(run, run.events())
    values = {asking.PREFIX + name: asking.as_typed(value) for name, value in job.variables.items()}
    return {"input": asking.as_typed(job.input), **values, **run.choices}
