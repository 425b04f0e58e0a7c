"""Makes a workflow self-contained: the files and workflows that it names are copied into it.

A name is looked up in the workflow that uses it, then in those around it. Whatever is read here goes
into the outermost one, once, so workflows may refer to each other and to themselves.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from orchestration.errors import BadInput
from orchestration.spec import Part, SubWorkflow, WorkflowSpec

from .reading import BadFile
from .shapes import fields_with_widget

MAX_WORKFLOWS = 200


class Reference(NamedTuple):
    """A field that names a file or a workflow which does not travel with the workflow yet."""

    user: str
    part: Part
    attribute: str

    @property
    def name(self) -> str:
        return str(getattr(self.part, self.attribute))

    @property
    def is_workflow(self) -> bool:
        return isinstance(self.part, SubWorkflow) and self.attribute == "workflow"


def references(workflow: WorkflowSpec, around: tuple[WorkflowSpec, ...] = ()) -> Iterator[Reference]:
    scopes = (workflow, *around)
    parts: list[tuple[str, Part]] = [(workflow.name or "The workflow", workflow)]
    parts += [(workflow.name_of(node_id), node) for node_id, node in workflow.nodes.items()]
    for user, part in parts:
        for owner, attribute in fields_with_widget(part, "file"):
            name = getattr(owner, attribute)
            if not (name.startswith(("http://", "https://")) or any(name in scope.files for scope in scopes)):
                yield Reference(user, owner, attribute)
        if not isinstance(part, SubWorkflow):
            continue
        if isinstance(part.workflow, WorkflowSpec):
            yield from references(part.workflow, scopes)
        elif part.workflow and not any(part.workflow in scope.workflows for scope in scopes):
            yield Reference(user, part, "workflow")
    for included in workflow.workflows.values():
        yield from references(included, scopes)


def bundle(
    workflow: WorkflowSpec,
    read_file: Callable[[str], str | None],
    read_workflow: Callable[[str], WorkflowSpec | None],
) -> WorkflowSpec:
    """Each reader is asked once for each name. It may raise BadInput, or give None to leave the name be."""
    files, workflows = dict(workflow.files), dict(workflow.workflows)
    asked: set[tuple[bool, str]] = set()
    wanted = list(references(workflow))
    for reference in wanted:
        name = reference.name
        if (reference.is_workflow, name) in asked:
            continue
        asked.add((reference.is_workflow, name))
        try:
            if not reference.is_workflow:
                if (text := read_file(name)) is not None:
                    files[name] = text
            elif (inner := read_workflow(name)) is not None:
                workflows[name] = inner
                wanted += references(inner, (workflow,))
        except BadFile:
            raise
        except BadInput as error:
            raise BadInput(f"In “{reference.user}”: {error}") from None
        if len(workflows) > MAX_WORKFLOWS:
            raise BadInput(f"A workflow can include at most {MAX_WORKFLOWS} others.")
    return workflow.model_copy(update={"files": files, "workflows": workflows})
