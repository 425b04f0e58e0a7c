"""The one path by which the editor changes a workflow: a command, applied to the latest revision."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat

from orchestration.errors import BadInput
from orchestration.formats import casting, yaml_file
from orchestration.spec import START, ArrowKind, Edge, Then, WorkflowSpec

from . import actions, problems
from .edits import arrows, nodes, settings, simulation
from .edits.edit import Edit, Selection
from .edits.merge import Clash, merge
from .edits.models import with_chosen_model
from .edits.settings import Subject
from .models import Workflow
from .panel import values, wording
from .panel.scene import Scene
from .panel.simulation import first_player

Coordinate = Annotated[FiniteFloat, Field(ge=-1e7, le=1e7)]
RevisionNumber = Annotated[int, Field(ge=0, lt=2**31)]
WITHOUT_SELECTION = (
    "add",
    "paste",
    "tidy",
    "accept",
    "add_input",
    "use_workspace_model",
    "simulate",
    "add_participant",
)


class Command(BaseModel):
    op: str = "look"
    tab: str = Field("", max_length=40)
    id: str = Field("", max_length=60)
    # The revision that the tab was showing, by which `selection` is to be understood.
    revision: RevisionNumber = 0
    selection: Selection = Selection()
    path: str = Field("", max_length=300)
    values: list[str] = []
    raw: bool = False
    # The stamp of the value that the field showed, and the revision that it was taken from.
    was: str = ""
    seen: RevisionNumber = 0
    kind: str = "agent"
    arrow: ArrowKind = "then"
    name: str = ""
    text: str = ""
    direction: Literal["LR", "TB"] | None = None
    positions: list[tuple[Coordinate, Coordinate]] = []


class FieldClash(Clash):
    def __init__(self, theirs: object) -> None:
        shown = values.as_text(theirs)[:300] if isinstance(theirs, str | int | float) else ""
        super().__init__(f"This was changed somewhere else{f', to “{shown}”' if shown else ''}.")


def carry_out(workflow: Workflow, command: Command, user: actions.User) -> Edit:
    """Saves the command's change. The result's selection is in terms of the new revision."""
    with actions.editing(workflow) as spec:
        own = workflow.revisions.filter(number__gt=command.revision, tab=command.tab)
        if command.id and own.filter(command=command.id).exists():
            return Edit(spec, "")
        origin = actions.Origin(command.tab, command.id)
        if command.op in ("undo", "redo"):
            return Edit(
                (actions.undo if command.op == "undo" else actions.redo)(workflow, user, origin).spec(), ""
            )
        selection = follow(workflow, command.selection, command.revision)
        if command.op not in WITHOUT_SELECTION and selection.size != command.selection.size:
            raise BadInput("That is no longer on the drawing. It may have been deleted in another tab.")
        subject = subject_of(spec, selection)
        topic = _topic(subject, command)
        # A tab that is closing sends its last typing at once, which can overtake what it sent before.
        if command.id and topic and own.filter(topic=topic, command__gt=command.id).exists():
            return Edit(spec, "")
        if command.was:
            _require_unchanged(workflow, subject, command)
        edit = _edit(Scene(workflow, spec), subject, selection, command)
        actions.save(workflow, edit.spec, user, edit.summary, origin._replace(topic=topic))
        return edit


def subject_of(spec: WorkflowSpec, selection: Selection) -> Subject:
    if selection.node == START:
        return Subject(spec)
    return Subject(spec, selection.node, arrows.find_edge(spec, selection.edge) if selection.edge else None)


def follow(workflow: Workflow, selection: Selection, since: int) -> Selection:
    """What is left of a selection from an earlier revision: ids follow names, and arrows shift."""
    spec = workflow.head.spec()
    behind = 0 < since < workflow.head.number and selection != Selection()
    later = workflow.revisions.filter(number__gt=since).order_by("number")
    renames = list(later.values_list("renamed", flat=True)) if behind else []

    def now(node_id: str) -> str:
        for renamed in renames:
            node_id = renamed.get(node_id, node_id)
        return node_id

    if not selection.edge:
        return Selection.of(*(key for key in map(now, selection.nodes) if key in spec.nodes or key == START))
    old = arrows.find_edge(workflow.revisions.get(number=since).spec() if behind else spec, selection.edge)
    if old is None:
        return Selection()
    ends = (now(old.source), old.kind, now(old.arrow.to))
    alike = [edge for edge in arrows.all_edges(spec) if (edge.source, edge.kind, edge.arrow.to) == ends]
    found = min(alike, key=lambda edge: abs(edge.place - old.place), default=None)
    return Selection(edge=arrows.id_of(found) if found else "")


def _require_unchanged(workflow: Workflow, subject: Subject, command: Command) -> None:
    slot = subject.root.at(command.path)
    others = workflow.revisions.filter(number__gt=command.seen).exclude(tab=command.tab)
    if slot.stamp != command.was and others.exists():
        agreed = command.op == "set" and values.as_text(slot.value) == "\n".join(command.values)
        if not agreed:
            raise FieldClash(slot.value)


def _topic(subject: Subject, command: Command) -> str:
    """Names the field being typed in. A node goes by its place, since its id follows its name."""
    if command.op != "set" or values.control_of(subject.root.at(command.path)) in values.NOT_TYPED:
        return ""
    place = list(subject.spec.nodes).index(subject.node_id) if subject.node_id in subject.spec.nodes else ""
    return f"{subject.edge.id if subject.edge else place} {command.path}"


def _edit(scene: Scene, subject: Subject, selection: Selection, command: Command) -> Edit:
    spec, edge, path = scene.spec, subject.edge, command.path
    chosen = [key for key in selection.nodes if key != START]
    match command.op, selection.nodes:
        case "set", _:
            return _set(scene, subject, command)
        case "add_entry", _:
            slot = subject.root.at(path)
            noun = wording.ENTRIES.get(slot.setting.attribute, "name")
            return settings.add_entry(subject, path, values.new_entry(slot, scene.workspace_preset), noun)
        case "remove_entry", _:
            return settings.remove_entry(subject, path)
        case "make_first", _:
            return settings.make_first(subject, path)
        case "attach", _:
            return settings.attach_file(subject, path, command.name, command.text)
        case "add", _:
            return nodes.add(spec, command.kind)
        case "add_connected", [source]:
            return nodes.add_connected(spec, command.kind, source, command.arrow)
        case "connect", [source, target]:
            return arrows.draw(spec, source, command.arrow, target)
        case "delete", _ if chosen:
            return nodes.remove(spec, chosen)
        case "duplicate", _ if chosen:
            return nodes.paste(spec, nodes.excerpt(spec, chosen))
        case "start_at", _ if chosen:
            return nodes.start_at(spec, chosen)
        case "move", _ if chosen:
            return nodes.move(spec, dict(zip(chosen, command.positions, strict=False)))
        case "cast", [task] if command.name in getattr(spec.nodes.get(task), "candidates", ()):
            summary = f"Gave “{spec.name_of(task)}” to “{spec.name_of(command.name)}”"
            return Edit(casting.cast(spec, task, command.name), summary)
        case "simulate", _:
            return simulation.set_up(spec, first_player(scene))
        case "add_participant", _:
            return simulation.add_participant(spec, first_player(scene))
        case "play_as", [node_id] if chosen:
            return simulation.play_as(spec, node_id, command.kind)
        case "pattern", _:
            return nodes.apply_pattern(spec, command.name, chosen)
        case "paste", _:
            return nodes.paste(spec, _pasted(command.text))
        case "tidy", _:
            return nodes.tidy(spec, command.direction or spec.direction)
        case "accept", _:
            base = scene.workflow.revisions.filter(number=command.seen).first() or scene.workflow.head
            drafted = merge(base.spec(), yaml_file.parse(command.text).workflow, spec)
            return Edit(drafted, f"Described: {command.name[:200]}", Selection())
        case "add_input", _:
            return problems.add_input(spec, command.name)
        case "use_workspace_model", _:
            return problems.use_workspace_model(scene)
    if edge:
        return _edit_arrow(spec, edge, command)
    raise BadInput("Select something on the drawing first.")


def _edit_arrow(spec: WorkflowSpec, edge: Edge, command: Command) -> Edit:
    match command.op:
        case "delete":
            return arrows.disconnect(spec, edge)
        case "insert":
            return nodes.insert(spec, edge, command.kind)
        case "change_kind":
            return arrows.change_kind(spec, edge, command.arrow)
        case "reverse":
            return arrows.reverse(spec, edge)
        case "try_earlier":
            return arrows.try_earlier(spec, edge)
        case "limit_loop" if isinstance(edge.arrow, Then):
            limited = edge.arrow.model_copy(update={"loop": 3, "carry_on": True})
            return Edit(arrows.with_arrow(spec, edge, limited), "Gave a loop a way out")
    raise BadInput("That cannot be done to an arrow.")


def _set(scene: Scene, subject: Subject, command: Command) -> Edit:
    slot = subject.root.at(command.path)
    value = values.read(slot, command.values, raw=command.raw)
    control = values.control_of(slot)
    if control == "preset":
        spec, value = with_chosen_model(scene.spec, value, scene.workspace_preset)
        subject = Subject(spec, subject.node_id, subject.edge)
    elif control == "list_picker" and not command.raw:
        spec, value = nodes.with_list_field(scene.spec, value)
        subject = Subject(spec, subject.node_id, subject.edge)
    edit = settings.set_value(subject, command.path, value)
    if subject.edge and control == "node":
        # An arrow that now points elsewhere is still the selected one.
        return edit._replace(select=Selection(edge=arrows.id_of(subject.edge)))
    return edit


def _pasted(text: str) -> WorkflowSpec:
    try:
        return yaml_file.parse(text).workflow
    except BadInput:
        raise BadInput("Only nodes copied from a Callsheet drawing can be pasted here.") from None
