"""What every part of a workflow shares: strict keys, and the label and help that forms show."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
    model_validator,
)

MAX_NODES = 2_000
MAX_ARROWS = 10_000
START = "__start__"

Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]

# "line" and "text" are plain. "template" and "template_line" are Jinja, "expression" is a Python
# expression, "amounts" has a number for each of a simulation's values or moves, and the rest choose
# among the things they name.
Widget = Literal[
    "line", "text", "template", "template_line", "expression", "code",
    "node", "preset", "connection", "workflow", "file", "hidden", "amounts", "move",
]  # fmt: skip


class Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        validate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    def to_data(self) -> Any:
        """The shortest plain form that reads back equal, as it stands in a workflow file."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Shorthand(Part):
    """Bare text stands for a mapping that holds only `bare_key`, and is written back that way."""

    bare_key: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _from_bare_text(cls, value: Any) -> Any:
        return under_key(cls.bare_key, value)

    @model_serializer(mode="wrap")
    def _shorten(self, dump: SerializerFunctionWrapHandler) -> Any:
        data = dump(self)
        return data[self.bare_key] if data.keys() == {self.bare_key} else data


def setting(
    default: Any, label: str, help: str, *, group: str = "", widget: Widget | None = None, **rules: Any
) -> Any:
    """A field with its label and help. Settings in a `group` are folded under that heading."""
    hints: dict[str, Any] = {key: value for key, value in {"group": group, "widget": widget}.items() if value}
    return Field(default, title=label, description=help, json_schema_extra=hints or None, **rules)


def as_list(value: Any) -> Any:
    """Lets one item stand for a list of one, and a key left empty for an empty list."""
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def under_key(key: str, value: Any) -> Any:
    """Lets bare text or a number stand for a mapping that holds only `key`."""
    return {key: value} if isinstance(value, str | int | float) else value


Texts = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]
