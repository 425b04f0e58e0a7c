"""A place for one setting, however deep it lies in a node, an arrow or the workflow.

A path is keys and places joined by dots, such as `models.0.temperature`. Entries of a map go by their
place, so that renaming one leaves the paths below it alone; `models.0!` is the entry's name.
"""

from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError

from orchestration.errors import BadInput
from orchestration.formats.mistakes import explain
from orchestration.formats.shapes import Setting, Shape, settings_of
from orchestration.spec import Part, Simulation

from ..deltas import fingerprint

NAME_MARK = "!"


@dataclass(frozen=True)
class Slot:
    parent: "Slot | None"
    step: str
    shape: Shape
    value: Any
    # The nearest part, and its field that holds this slot.
    owner: Part
    setting: Setting

    @staticmethod
    def root(part: Part) -> "Slot":
        any_setting = next(iter(settings_of(type(part)).values()))
        return Slot(None, "", Shape("part", type(part)), part, part, any_setting)

    @property
    def path(self) -> str:
        return f"{self.parent.path}.{self.step}".lstrip(".") if self.parent else ""

    @property
    def label(self) -> str:
        return self.setting.info.title or self.setting.attribute

    @property
    def group(self) -> str:
        hints = self.setting.info.json_schema_extra
        return str(hints.get("group", "")) if isinstance(hints, dict) else ""

    @property
    def is_name(self) -> bool:
        return self.step.endswith(NAME_MARK)

    @property
    def is_default(self) -> bool:
        return bool(self.value == self.setting.info.default)

    @property
    def stamp(self) -> str:
        """Changes when the value does. An edit carries the stamp of the value that it means to replace."""
        return fingerprint(self.value)

    @property
    def types(self) -> list[Any]:
        """The plain types and literal values that the field is made of."""
        return leaves(self.setting.info.annotation)

    @property
    def may_be_none(self) -> bool:
        return NoneType in self.types

    def field_is(self, part: type[Part], *attributes: str) -> bool:
        return isinstance(self.owner, part) and self.setting.attribute in attributes

    def children(self) -> list["Slot"]:
        steps = settings_of(self.shape.part) if self.shape.kind == "part" else range(len(self.value))
        part = self._part() if self.shape.kind == "part" else None
        return [self._field(part, str(step)) if part else self.child(str(step)) for step in steps]

    def child(self, step: str) -> "Slot":
        try:
            if self.shape.kind == "part":
                return self._field(self._part(), step)
            if self.shape.item:
                place = int(step.removesuffix(NAME_MARK))
                if step.endswith(NAME_MARK):
                    return Slot(
                        self, step, Shape("scalar"), list(self.value)[place], self.owner, self.setting
                    )
                items = list(self.value.values()) if self.shape.kind == "map" else self.value
                return Slot(self, step, self.shape.item, items[place], self.owner, self.setting)
        except (LookupError, ValueError):
            pass
        raise BadInput("That setting is no longer there.")

    def at(self, path: str) -> "Slot":
        step, _, rest = path.partition(".")
        return self.child(step).at(rest) if rest else self.child(step)

    def put(self, value: Any) -> Any:
        """The outermost part, checked against the spec, with `value` in this slot."""
        parent = self.parent
        if parent is None:
            return value
        if parent.shape.kind == "part":
            return parent.put(parent._with_field(self.setting, value))
        place = int(self.step.removesuffix(NAME_MARK))
        if parent.shape.kind == "list":
            return parent.put([*parent.value[:place], value, *parent.value[place + 1 :]])
        entries = list(parent.value.items())
        if self.is_name and value != self.value and value in parent.value:
            raise BadInput(f"There is already one called “{value}”.")
        entries[place] = (value, entries[place][1]) if self.is_name else (entries[place][0], value)
        return parent.put(dict(entries))

    def _part(self) -> Part:
        return self.value if isinstance(self.value, Part) else self.shape.part()

    def _field(self, part: Part, key: str) -> "Slot":
        setting = settings_of(type(part))[key]
        return Slot(self, key, setting.shape, getattr(part, setting.attribute), part, setting)

    def _with_field(self, setting: Setting, value: Any) -> Part | None:
        part_type = type(self._part())
        try:
            part = part_type.model_validate(dict(self._part()) | {setting.attribute: value})
        except ValidationError as error:
            raise BadInput(explain(error, part_type)[0].text) from None
        # An optional part, such as a quality check, is off again once all of it is emptied.
        optional = self.parent and self.parent.shape.kind == "part" and self.may_be_none
        optional = optional and part_type is not Simulation
        return None if optional and part == part_type() else part


def leaves(annotation: Any) -> list[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return list(arguments)
    if hasattr(annotation, "__metadata__") or origin is dict:
        return leaves(arguments[1] if origin is dict else arguments[0])
    return [leaf for argument in arguments for leaf in leaves(argument)] if arguments else [annotation]
