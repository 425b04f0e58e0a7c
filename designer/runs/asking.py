"""Typed values as fields of a form: a run's inputs, or the parts of an answer to change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from orchestration.engine.values import as_text
from orchestration.errors import BadInput
from orchestration.spec.fields import FieldType, Input

PREFIX = "value."


@dataclass
class Asked:
    name: str
    input: Input
    text: str
    error: str = ""

    @property
    def key(self) -> str:
        return PREFIX + self.name

    @property
    def has_lines(self) -> bool:
        return "\n" in self.text

    @property
    def label(self) -> str:
        return self.input.label or self.name.replace("_", " ").capitalize()


def typed(text: str) -> str:
    """What was typed in a text area. Browsers send every line break as two characters."""
    return text.replace("\r\n", "\n")


def as_typed(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def fields_for(inputs: Mapping[str, Input], entered: Mapping[str, Any]) -> list[Asked]:
    return [
        Asked(name, field, typed(entered.get(PREFIX + name, as_typed(field.default))))
        for name, field in inputs.items()
    ]


def read(fields: list[Asked]) -> dict[str, Any] | None:
    """The values, or None after marking each field that is wrong."""
    values = {}
    for field in fields:
        try:
            value = field.input.read(field.label, field.text)
        except BadInput as error:
            field.error = str(error)
            continue
        # A default that was left alone keeps its shape, which a text area may not be able to show.
        untouched = field.input.default is not None and field.text == as_typed(field.input.default)
        values[field.name] = field.input.default if untouched else value
    return values if len(values) == len(fields) else None


class Answer:
    """A node's output, taken apart into fields and put together again in the same shape."""

    def __init__(self, output: Any, entered: Mapping[str, Any]) -> None:
        self.output = output
        self.parts = dict(_parts(output, ()))
        inputs = {
            str(number): Input(label=_label(place), type=_type_of(value), default="")
            for number, (place, value) in enumerate(self.parts.items())
        }
        shown = {f"{PREFIX}{number}": as_typed(value) for number, value in enumerate(self.parts.values())}
        self.fields = fields_for(inputs, {key: entered.get(key, text) for key, text in shown.items()})

    def changed(self, values: Mapping[str, Any]) -> Any:
        root = [orjson.loads(orjson.dumps(self.output))]
        for field, (place, old) in zip(self.fields, self.parts.items(), strict=True):
            if field.text != as_typed(old):
                holder, key = root, 0
                for step in place:
                    holder, key = holder[key], step
                holder[key] = values[field.name]
        return root[0]


def _parts(value: Any, place: tuple[Any, ...]) -> list[tuple[tuple[Any, ...], Any]]:
    is_lines = isinstance(value, list) and all(isinstance(item, str) and "\n" not in item for item in value)
    if not isinstance(value, dict | list) or is_lines:
        return [(place, value)]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [part for key, item in items for part in _parts(item, (*place, key))]


def _label(place: tuple[Any, ...]) -> str:
    return " › ".join(f"Item {key + 1}" if isinstance(key, int) else key for key in place) or "Answer"


def _type_of(value: Any) -> FieldType:
    types: dict[type, FieldType] = {bool: "yes_no", int: "whole_number", float: "number", list: "list"}
    return types.get(type(value), "long_text")
