"""Typed values: what a run asks for, and what an agent or tool has to fill in."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import JsonValue, TypeAdapter, ValidationError

from orchestration.errors import BadInput

from .base import Name, Part, Texts, setting

FieldType = Literal["text", "long_text", "number", "whole_number", "yes_no", "choice", "list"]

LARGEST_INTEGER = 2**63 - 1
JSON_TYPES: dict[FieldType, str] = {
    "text": "string",
    "long_text": "string",
    "number": "number",
    "whole_number": "integer",
    "yes_no": "boolean",
    "choice": "string",
    "list": "array",
}
TYPED_INPUTS: dict[FieldType, tuple[type, str]] = {
    "number": (float, "a number, such as 12.5"),
    "whole_number": (int, "a whole number"),
    "yes_no": (bool, "yes or no"),
}


class Input(Part):
    """One question on the Run form. It is required unless it has a default."""

    label: str = setting("", "Label", "What the Run form calls it.")
    help: str = setting("", "Help", "A line shown under it on the Run form.")
    type: FieldType = setting("text", "Type", "What kind of value it is.")
    choices: Texts = setting([], "Choices", "The values to choose from, one on each line.")
    default: JsonValue = setting(
        None, "Default", "Used when nothing is given. Without one, a value is required."
    )

    def read(self, name: str, given: Any) -> Any:
        """The typed value for what a person entered."""
        label = self.label or name
        value = self.default if given is None or given == "" else given
        if value is None:
            raise BadInput(f"“{label}” needs a value.")
        if self.type in TYPED_INPUTS:
            python_type, wanted = TYPED_INPUTS[self.type]
            try:
                adapter = TypeAdapter[Any](python_type, config={"allow_inf_nan": False})
                typed = adapter.validate_python(value.strip() if isinstance(value, str) else value)
            except ValidationError:
                raise BadInput(f"“{label}” must be {wanted}, not “{value}”.") from None
            if isinstance(typed, int) and abs(typed) > LARGEST_INTEGER:
                raise BadInput(f"“{label}” is too large for a whole number. Ask for it as text.")
            return typed
        if self.type == "choice" and str(value) not in self.choices:
            raise BadInput(f"“{label}” must be one of {', '.join(self.choices)}, not “{value}”.")
        if self.type == "list" and not isinstance(value, list):
            return [line.strip() for line in str(value).splitlines() if line.strip()]
        return value

    def for_a_model(self, name: str) -> "OutputField":
        """The same question, for a model that calls the workflow."""
        return OutputField(
            name=name,
            type=self.type,
            description=". ".join(filter(None, [self.label, self.help])),
            choices=self.choices if self.type == "choice" else [],
            required=self.default is None,
        )


class OutputField(Part):
    """One named value that a model fills in."""

    name: Name = setting(..., "Name", "What later steps call this value.")
    type: FieldType = setting("text", "Type", "What kind of value it is.")
    description: str = setting("", "Description", "Tells the model what belongs here.")
    choices: Texts = setting([], "Choices", "The allowed values, one on each line.")
    required: bool = setting(True, "Required", "The model must fill it in.")
    at_least: int = setting(0, "At least", "The fewest items that a list may have.", ge=0)
    fields: "list[OutputField]" = setting(
        [], "Fields of each item", "For a list whose items have fields of their own."
    )

    def json_schema_of_value(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": JSON_TYPES[self.type]}
        allowed = {"enum": self.choices} if self.choices else {}
        if self.type == "list":
            schema["items"] = object_schema(self.fields) if self.fields else {"type": "string", **allowed}
            if self.at_least:
                schema["minItems"] = self.at_least
        elif schema["type"] == "string":
            schema |= allowed
        if self.description:
            schema["description"] = self.description
        return schema


def object_schema(fields: Sequence[OutputField]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {field.name: field.json_schema_of_value() for field in fields},
        "required": [field.name for field in fields if field.required],
        "additionalProperties": False,
    }
