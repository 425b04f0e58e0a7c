"""Which control edits a setting, and how the control's texts and the setting's value become each other."""

import json
from typing import Any

from orchestration.errors import BadInput
from orchestration.spec import (
    BUILT_IN_RULES,
    Agent,
    ForEach,
    Guardrail,
    Preset,
    Simulation,
    Then,
    WorkflowSpec,
)

from ..edits import conditions
from ..edits.slots import Slot
from .simulation import UNFINISHED_NUMBERS, read_table

BY_WIDGET = {
    "text": "text", "code": "code", "template": "template", "template_line": "template", "file": "file",
    "expression": "expression", "node": "node", "preset": "preset", "connection": "connection",
    "move": "move",
}  # fmt: skip
NOT_TYPED = ("switch", "choice", "ticks", "guardrails", "node", "preset", "connection", "workflow", "move")
VALUE_KINDS = {
    "none": "Nothing", "text": "Text", "number": "Number", "yes": "Yes", "no": "No", "list": "List",
    "data": "Structured data",
}  # fmt: skip


def control_of(slot: Slot) -> str:
    kind, widget = slot.shape.kind, slot.setting.widget
    if slot.is_name:
        return "name"
    if widget in ("workflow", "amounts"):
        return str(widget)
    if slot.field_is(WorkflowSpec, "simulation"):
        return "simulation"
    if slot.field_is(Simulation, "environment") and kind == "map":
        return "environment"
    if slot.field_is(Then, "if_"):
        return "condition"
    if slot.field_is(ForEach, "in_"):
        return "list_picker"
    if slot.field_is(Agent, "guardrails") and kind == "list":
        return "guardrails"
    if kind == "list" and slot.shape.item and slot.shape.item.kind == "scalar":
        return "ticks" if widget in ("preset", "move") else "lines"
    if kind != "scalar":
        return {"any": "value", "part": "part"}.get(kind, "entries")
    if bool in slot.types:
        return "switch"
    if any(isinstance(leaf, str) for leaf in slot.types):
        return "choice"
    return "number" if int in slot.types or float in slot.types else BY_WIDGET.get(widget, "line")


def is_built_in(guardrail: Guardrail) -> bool:
    return guardrail.name in BUILT_IN_RULES and not guardrail.rule


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def kind_and_text(value: Any) -> tuple[str, str]:
    """A value of any type, as the menu and the text box that show it."""
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value], ""
    if isinstance(value, str | int | float):
        return "text" if isinstance(value, str) else "number", as_text(value)
    if isinstance(value, list) and all(isinstance(item, str) and "\n" not in item for item in value):
        return "list", as_text(value)
    return "data", json.dumps(value, ensure_ascii=False)


def read(slot: Slot, texts: list[str], *, raw: bool = False) -> Any:
    """The value that a control's texts stand for. The spec checks it afterwards."""
    text = texts[0] if texts else ""
    match "expression" if raw else control_of(slot):
        case "switch":
            return bool(texts)
        case "name":
            return text.strip()
        case "number":
            blank = None if slot.may_be_none else slot.setting.info.default
            return blank if text.strip() in UNFINISHED_NUMBERS else text.strip()
        case "amounts":
            return read_table(slot, texts)
        case "lines":
            return [line for line in text.split("\n") if line.strip()]
        case "ticks":
            return [name for name in slot.value if name in texts] + [n for n in texts if n not in slot.value]
        case "guardrails":
            kept = [rail for rail in slot.value if not is_built_in(rail) or rail.name in texts]
            return kept + [name for name in texts if name not in [rail.name for rail in kept]]
        case "condition":
            rows = zip(texts[1::3], texts[2::3], texts[3::3], strict=False)
            return conditions.write([conditions.Clause(*row) for row in rows if row[0]], text)
        case "value":
            return _read_value(slot, text, texts[-1] if texts else "")
    return None if not text and slot.may_be_none else text


def _read_value(slot: Slot, kind: str, text: str) -> Any:
    if kind == "number":
        return conditions.number(text)
    if kind == "list":
        return [line.strip() for line in text.split("\n") if line.strip()]
    if kind == "data":
        try:
            return json.loads(text or "{}")
        except (ValueError, RecursionError):
            raise BadInput('Structured data looks like {"size": 3}. Check its quotes and brackets.') from None
    if kind == "none" and text and slot.value is None:
        return text
    return {"none": None, "yes": True, "no": False}.get(kind, text)


def new_entry(slot: Slot, workspace_preset: Preset | None) -> Any:
    """What a list or map gets when one more is asked for."""
    shape = slot.shape.item
    if shape is None:
        raise BadInput("Nothing can be added to that setting.")
    if shape.kind == "part":
        return workspace_preset if workspace_preset and shape.part is Preset else {}
    if shape.kind == "list":
        return []
    choices = [leaf for leaf in slot.types if isinstance(leaf, str)]
    return choices[0] if choices and shape.kind == "scalar" else 0.7 if slot.types == [float] else ""
