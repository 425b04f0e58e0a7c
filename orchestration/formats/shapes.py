"""What each field of the spec holds, read from its annotations, so that formats follow the spec."""

from collections.abc import Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from pydantic import JsonValue
from pydantic.fields import FieldInfo

from orchestration.spec import BaseNode, Part


class Shape(NamedTuple):
    kind: Literal["part", "node", "list", "map", "any", "scalar"]
    part: type[Part] = Part
    item: "Shape | None" = None
    or_text: bool = False


class Setting(NamedTuple):
    attribute: str
    info: FieldInfo
    shape: Shape

    @property
    def widget(self) -> Any:
        hints = self.info.json_schema_extra
        return hints.get("widget") if isinstance(hints, dict) else None


@cache
def settings_of(part: type[Part]) -> dict[str, Setting]:
    """A part's fields, by the key that a file uses."""
    hints = get_type_hints(part)
    return {
        info.alias or name: Setting(name, info, _shape_of(hints[name]))
        for name, info in part.model_fields.items()
    }


def _shape_of(annotation: Any) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is JsonValue or annotation is Any:
        return Shape("any")
    if origin is Annotated:
        return _shape_of(arguments[0])
    if origin in (Union, UnionType):
        shapes = [_shape_of(argument) for argument in arguments if argument is not NoneType]
        if all(issubclass(shape.part, BaseNode) for shape in shapes):
            return Shape("node")
        richest = next((shape for shape in shapes if shape.kind != "scalar"), shapes[0])
        return richest._replace(or_text=str in arguments)
    if origin in (list, tuple):
        return Shape("list", item=_shape_of(arguments[0]))
    if origin is dict:
        return Shape("map", item=_shape_of(arguments[1]))
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Part):
        return Shape("part", annotation)
    return Shape("scalar")


@cache
def _with_widget(part: type[Part], widget: str) -> tuple[list[str], list[str]]:
    settings = settings_of(part).values()
    return (
        [setting.attribute for setting in settings if setting.widget == widget],
        [setting.attribute for setting in settings if setting.shape.kind == "part"],
    )


def fields_with_widget(part: Part, widget: str) -> Iterator[tuple[Part, str]]:
    """The filled-in fields with this widget, in a part and in the parts that it holds singly."""
    own, inner = _with_widget(type(part), widget)
    yield from ((part, name) for name in own if getattr(part, name))
    for name in inner:
        if isinstance(held := getattr(part, name), Part) and not hasattr(held, "nodes"):
            yield from fields_with_widget(held, widget)
