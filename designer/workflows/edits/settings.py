"""Changes one setting of whatever is selected: a node, an arrow or the workflow itself."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from orchestration.errors import BadInput
from orchestration.spec import START, BaseNode, Edge, Input, OutputField, Quantity, Simulation, WorkflowSpec
from orchestration.spec.renaming import named_in_code, rename

from . import arrows, nodes, simulation
from .edit import Edit
from .ids import new_id
from .models import following_preset
from .slots import NAME_MARK, Slot


@dataclass(frozen=True)
class Subject:
    spec: WorkflowSpec
    node_id: str = ""
    edge: Edge | None = None

    @cached_property
    def root(self) -> Slot:
        return Slot.root(self.edge.arrow if self.edge else self.spec.nodes.get(self.node_id, self.spec))

    @property
    def title(self) -> str:
        if edge := self.edge:
            return f"the arrow “{arrows.sentence(self.spec, edge.source, edge.kind, edge.arrow.to)}”"
        return f"“{self.spec.name_of(self.node_id)}”" if self.node_id else "the workflow"

    def with_value(self, slot: Slot, value: Any) -> WorkflowSpec:
        part = slot.put(value)
        if self.edge:
            return arrows.with_arrow(self.spec, self.edge, part)
        changed: WorkflowSpec = arrows.with_nodes(self.spec, {self.node_id: part}) if self.node_id else part
        return changed


def set_value(subject: Subject, path: str, value: Any) -> Edit:
    slot = subject.root.at(path)
    if subject.edge and path == "to":
        return arrows.retarget(subject.spec, subject.edge, value)
    if subject.edge and subject.edge.source == START:
        raise BadInput("An arrow from Start has no settings.")
    if slot.field_is(BaseNode, "name"):
        return nodes.set_name(subject.spec, subject.node_id, value)
    spec = subject.with_value(slot, value)
    if slot.is_name:
        spec = _following(spec, slot, value)
    elif slot.field_is(Input, "label") and slot.parent:
        spec = _name_input_after_label(spec, slot.parent, slot.value, value)
    elif slot.field_is(Quantity, "label") and slot.parent:
        spec = simulation.name_value_after_label(spec, int(slot.parent.step))
    elif slot.field_is(Simulation, "update"):
        spec = simulation.with_update_code(spec)
    return Edit(spec, f"Changed “{slot.label}” of {subject.title}")


def add_entry(subject: Subject, path: str, entry: Any, noun: str) -> Edit:
    slot = subject.root.at(path)
    is_map, stem = slot.shape.kind == "map", noun.split()[0]
    taken = list(slot.value) if is_map else [getattr(item, "name", "") for item in slot.value]
    name = next(name for n in count(len(taken) + 1) if (name := f"{stem}_{n}") not in taken)
    if slot.shape.item and slot.shape.item.part is OutputField:
        entry = {"name": name}
    spec = subject.with_value(slot, slot.value | {name: entry} if is_map else [*slot.value, entry])
    return Edit(spec, f"Added to “{slot.label}” of {subject.title}", focus=f"{path}.{len(taken)}")


def remove_entry(subject: Subject, path: str) -> Edit:
    slot = subject.root.at(path)
    holder = slot.parent
    if holder is None or holder.shape.kind == "part":
        spec = subject.with_value(slot, slot.setting.info.default)
        return Edit(spec, f"Turned off “{slot.label}” of {subject.title}")
    place = int(slot.step.removesuffix(NAME_MARK))
    if holder.shape.kind == "list":
        spec = subject.with_value(holder, holder.value[:place] + holder.value[place + 1 :])
    else:
        name = holder.child(f"{place}{NAME_MARK}")
        spec = subject.with_value(holder, {k: v for k, v in holder.value.items() if k != name.value})
        spec = _following(spec, name, "")
    return Edit(spec, f"Removed from “{slot.label}” of {subject.title}")


def make_first(subject: Subject, path: str) -> Edit:
    """Moves a map's entry to the top. The first model is the default."""
    name = subject.root.at(path + NAME_MARK)
    if name.parent is None or not name.is_name:
        raise BadInput("That setting has no order.")
    entries = name.parent.value
    spec = subject.with_value(name.parent, {name.value: entries[name.value]} | entries)
    return Edit(spec, f"Put “{name.value}” first in “{name.label}”")


def attach_file(subject: Subject, path: str, name: str, text: str) -> Edit:
    """Keeps a file with the workflow, and names it in a setting."""
    spec = subject.with_value(subject.root.at(path), name)
    return Edit(spec.model_copy(update={"files": spec.files | {name: text}}), f"Attached the file “{name}”")


def _following(spec: WorkflowSpec, name: Slot, new: str) -> WorkflowSpec:
    """What names a preset, an input, a variable, a value or a move follows it to its new name."""
    if name.field_is(WorkflowSpec, "models"):
        return following_preset(spec, name.value, new)
    if name.field_is(Simulation, "environment"):
        if new and not (new.isascii() and new.isidentifier()):
            raise BadInput("Use letters, digits and _ for this name, starting with a letter.")
        return simulation.following_value(spec, name.value, new)
    if name.field_is(Simulation, "moves"):
        return simulation.following_move(spec, name.value, new)
    if new and name.field_is(WorkflowSpec, "inputs", "variables") and name.value not in spec.nodes:
        if new != name.value and new_id(spec, new, "", own=new) != new.lower():
            raise BadInput("Use letters, digits and _ for this name, starting with a letter.")
        if new in spec.nodes:
            raise BadInput(f"“{new}” already stands for a node’s answer. Choose another name.")
        return rename(spec, name.value, new)
    return spec


def _name_input_after_label(spec: WorkflowSpec, entry: Slot, old_label: str, label: str) -> WorkflowSpec:
    """An input's name follows its label, unless someone chose the name: callers of the API use it."""
    name = Slot.root(spec).at(entry.path + NAME_MARK)
    key = name.value
    chosen = key != new_id(spec, old_label, key, own=key) or not (old_label or key.startswith("input_"))
    wanted = new_id(spec, label, key if label else "input", own=key)
    if chosen or wanted == key or key in spec.nodes or named_in_code(spec, key):
        return spec
    return rename(name.put(wanted), key, wanted)
