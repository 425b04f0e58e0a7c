"""Turns a node, an arrow or the workflow into fields and folds for templates/workflows/panel/."""

import re
from dataclasses import dataclass, field
from typing import Any

from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from orchestration.drawing.words import condition_words
from orchestration.spec import (
    BUILT_IN_RULES,
    Agent,
    Arrow,
    BaseNode,
    Belief,
    Decision,
    Http,
    Mcp,
    Part,
    Person,
    Preset,
    Teamwork,
    Then,
)

from ..edits import conditions
from ..edits.models import model_choice
from ..edits.slots import NAME_MARK, Slot
from . import simulation, values, wording
from .scene import Option, Scene

PLACEHOLDER = re.compile(r"(\{\{[^{}]{1,300}\}\})")
MOST_LISTED_MODELS = 40


@dataclass
class Fold:
    title: str
    summary: str
    form: "Form"

    @property
    def is_untouched(self) -> bool:
        return self.summary in ("", "off") and all(inner.is_untouched for inner in self.form.folds)


@dataclass
class Form:
    fields: list["Field"] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)


@dataclass
class Field:
    control: str
    path: str
    label: str
    help: str
    stamp: str
    value: Any = ""
    options: list[Option] = field(default_factory=list)
    form: Form = field(default_factory=Form)
    # For a list or map: each entry's name field, if it has one, and its value's field.
    entries: list[tuple["Field | None", "Field"]] = field(default_factory=list)
    more: dict[str, Any] = field(default_factory=dict)

    @property
    def template(self) -> str:
        file = "simulation" if self.control in ("simulation", "environment", "amounts") else "controls"
        return f"workflows/panel/{file}.html#{self.control}"


def form_of(slot: Slot, scene: Scene, *, without: tuple[str, ...] = ()) -> Form:
    """A part's settings: the common ones first, and the rest folded by group."""
    groups: dict[str, list[Slot]] = {"": []}
    for child in sorted(slot.children(), key=lambda child: _field_rank(child, scene)):
        if child.step not in without and _is_shown(child, scene):
            is_off = child.step == "simulation" and child.value is None
            groups.setdefault(child.label if is_off else child.group, []).append(child)
    form = Form([field_of(child, scene) for child in groups.pop("")])
    for title in sorted(groups, key=_fold_rank):
        fields = [field_of(child, scene) for child in groups[title]]
        fields[0].more["alone"] = len(fields) == 1 and fields[0].control in ("part", "entries", "guardrails")
        form.folds.append(Fold(title, _summary(groups[title]), Form(fields)))
    if isinstance(slot.value, Agent):
        rare = {*wording.RARE_FOR_AGENTS} - ({"Beliefs"} if scene.spec.simulation else set())
        form.folds[-1].form.folds = [fold for fold in form.folds if fold.title in rare]
        form.folds = [fold for fold in form.folds if fold.title not in rare]
    return form


def field_of(slot: Slot, scene: Scene) -> Field:
    control = values.control_of(slot)
    made = Field(control, slot.path, slot.label, slot.setting.info.description or "", slot.stamp)
    attribute, spec = slot.setting.attribute, scene.spec
    made.value = (
        slot.value
        if control == "switch"
        else ""
        if control in ("part", "entries", "simulation", "environment", "amounts")
        else values.as_text(slot.value)
    )
    if _is_only_shown(slot, scene):
        made.label, made.help = wording.ONLY_SHOWN[attribute]
    match control:
        case "part":
            made.form = form_of(slot, scene)
            made.more["can_clear"] = slot.value is not None and slot.setting.info.default is None
            if attribute == "reward":
                made.help, made.more["can_clear"] = "", not scene.spec.simulation
        case "simulation" if slot.value:
            made.form = form_of(slot, scene)
            made.more |= {"is_on": True, "participants": simulation.participants_of(spec)}
        case "amounts":
            made.more |= simulation.table_of(slot, scene, values.as_text)
        case "expression":
            made.help += simulation.formula_help(slot, spec)
        case "entries" | "guardrails" | "environment":
            _fill_entries(made, slot, scene)
        case "template" | "lines" if "template" in (slot.setting.widget or ""):
            made.control, made.value = "template", with_chips(made.value, scene)
            made.more |= {"one_line": control == "template" and slot.setting.widget == "template_line"}
            made.more |= {"tall": attribute == "instructions"}
        case "lines" if slot.field_is(Mcp, "tools"):
            made.more["tools_url"] = reverse("workflows:mcp_tools", args=[scene.workflow.id])
        case "value":
            made.more["kind"], made.value = values.kind_and_text(slot.value)
            made.options = [Option(*pair) for pair in values.VALUE_KINDS.items()]
        case "ticks":
            made.value = slot.value
            others = [name for name, preset in spec.models.items() if preset is not slot.owner]
            if slot.setting.widget == "move":
                others = list(spec.simulation.moves) if spec.simulation else []
            made.options = [Option(name, name) for name in dict.fromkeys([*slot.value, *others])]
        case "condition":
            _fill_condition(made, scene)
        case "list_picker":
            made.more["raw"] = made.value
            made.value = conditions.spelled(made.value)
            made.options = [Option("", "Choose a list…"), *scene.lists]
            made.more["own"] = all(option.value != made.value for option in made.options)
        case "line" if slot.field_is(Preset, "model"):
            name = slot.owner.connection  # type: ignore[attr-defined]
            listed = (c.listed_models for c in scene.connections if c.name == name or not name)
            made.options = [Option(model, model) for model in next(listed, [])]
        case "file":
            made.options = [Option(name, name) for name in spec.files]
        case "choice" | "node" | "preset" | "connection" | "workflow" | "move":
            made.control, made.options = "choice", _options(slot, control, scene)
            made.more[control] = True
            if control == "workflow":
                made.more["inner_url"] = reverse("workflows:open_inner", args=[scene.workflow.id])
            if isinstance(slot.value, Part):
                made.value = "inline"
                made.options.insert(0, Option("inline", "The one kept inside this node"))
            elif all(option.value != made.value for option in made.options):
                made.options.append(Option(made.value, f"{made.value} (not found)"))
    return made


def with_chips(text: str, scene: Scene) -> SafeString:
    """A template as HTML, in which each name that is known shows as a chip with its label."""
    labels = {option.value: option.label for option in scene.insertable} if "{{" in text else {}
    labels |= {re.sub(r"\['(\w+)'\]$", r".\1", name): label for name, label in labels.items()}
    pieces = []
    for piece in PLACEHOLDER.split(text):
        label = labels.get(piece[2:-2].strip()) if PLACEHOLDER.fullmatch(piece) else None
        chip = '<span class="chip" contenteditable="false" data-text="{}">{}</span>'
        pieces.append(format_html(chip, piece, label) if label else escape(piece))
    # An editable element shows a last empty line only if one more line break follows it.
    return mark_safe("".join(pieces) + "\n" * text.endswith("\n"))


def _is_shown(slot: Slot, scene: Scene) -> bool:
    if slot.setting.widget == "hidden" or slot.step == "kind":
        return False
    if slot.field_is(Then, "rejected") and not isinstance(scene.node, Person):
        return not slot.is_default
    applies = wording.applies(slot.owner, slot.setting.attribute) and simulation.applies(slot, scene)
    return applies or not slot.is_default


def _is_only_shown(slot: Slot, scene: Scene) -> bool:
    """Whether words that a model reads elsewhere are, here, only for the drawing."""
    if slot.field_is(Then, "when"):
        return not wording.picks_an_arrow(scene.node)
    if not slot.field_is(BaseNode, "description"):
        return False
    is_called = any(edge.kind == "calls" and edge.arrow.to == scene.node_id for edge in scene.spec.edges())
    return scene.node_id in scene.spec.participants or (
        isinstance(scene.node, Person | Decision) and not is_called
    )


def _field_rank(slot: Slot, scene: Scene) -> int:
    comes_last = _is_only_shown(slot, scene) and scene.node_id not in scene.spec.participants
    return 2 if comes_last else simulation.field_rank(slot)


def _fold_rank(title: str) -> int:
    known = wording.FOLD_ORDER
    return known.index(title) if title in known else len(known) + (title == "Advanced")


def _summary(slots: list[Slot]) -> str:
    changed = [slot for slot in slots if not slot.is_default]
    if len(slots) > 1 or slots[0].shape.kind not in ("part", "list", "map"):
        return f"{len(changed)} set" if changed else ""
    if not changed:
        return "off" if slots[0].value is None else ""
    if slots[0].shape.kind != "part":
        return f"{len(slots[0].value)}{' on' * slots[0].field_is(Agent, 'guardrails')}"
    return "on" if slots[0].may_be_none else "changed"


def _fill_entries(made: Field, slot: Slot, scene: Scene) -> None:
    made.more["noun"] = wording.ENTRIES.get(slot.setting.attribute, "value")
    made.more["name_first"] = slot.setting.attribute == "moves"
    children = slot.children()
    if made.control == "guardrails":
        made.options = [
            Option(name, wording.choice_label("", name), rule) for name, rule in BUILT_IN_RULES.items()
        ]
        made.value = [rail.name for rail in slot.value if values.is_built_in(rail)]
        children = [child for child in children if not values.is_built_in(child.value)]
    for child in children:
        name = field_of(slot.child(child.step + NAME_MARK), scene) if slot.shape.kind == "map" else None
        value = field_of(child, scene)
        value.more |= {"alone": True, "can_clear": False}
        value.label, value.help = f"{slot.label}: {name.value if name else int(child.step) + 1}", ""
        made.entries.append((name, value))


def _fill_condition(made: Field, scene: Scene) -> None:
    made.options = scene.subjects
    found = conditions.read(made.value, [option.value for option in made.options])
    if found:
        choices = {option.value: option.choices for option in made.options}
        rows = [(clause, conditions.TESTS[clause.test].takes, choices[clause.subject]) for clause in found[0]]
        made.more |= {"rows": rows, "joiner": found[1], "tests": conditions.TESTS}
    made.more |= {"own": found is None, "raw": made.value, "words": condition_words(made.value, scene.spec)}


def _options(slot: Slot, control: str, scene: Scene) -> list[Option]:
    spec, attribute = scene.spec, slot.setting.attribute
    if control == "choice":
        choices = [None] * slot.may_be_none + [leaf for leaf in slot.types if isinstance(leaf, str)]
        return [Option(choice or "", wording.choice_label(attribute, choice)) for choice in choices]
    if control == "node":
        agents_only = isinstance(slot.owner, Teamwork)
        nodes = [
            Option(key, spec.name_of(key))
            for key, n in spec.nodes.items()
            if n.kind == "agent" or not agents_only
        ]
        nobody = "The world" if isinstance(slot.owner, Belief) else "None in particular"
        return nodes if isinstance(slot.owner, Arrow) else [Option("", nobody), *nodes]
    if control == "move":
        named = spec.simulation.moves if spec.simulation else {}
        return [Option("", "Choose a move…"), *(Option(name, name) for name in named)]
    if control == "workflow":
        return [Option("", "Choose a workflow…"), *scene.workflows]
    if control == "connection":
        searching = isinstance(slot.owner, Http)
        found = [Option(c.name, c.name) for c in (scene.search_services if searching else scene.connections)]
        return [Option("", "Choose a search service…" if searching else "The workspace’s default"), *found]
    default = next(iter(spec.models.values()), scene.workspace_preset)
    used = {(preset.connection, preset.model) for preset in [*spec.models.values(), default] if preset}
    others = [
        Option(model_choice(connection.name, model), f"{connection.name}, {model}")
        for connection in scene.connections
        for model in dict.fromkeys([connection.default_model, *connection.listed_models[:MOST_LISTED_MODELS]])
        if model and (connection.name, model) not in used
    ]
    return [
        Option("", f"Default · {scene.describe(default) if default else 'none yet'}"),
        *scene.presets,
        *others,
    ]
