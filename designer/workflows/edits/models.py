"""Model presets: choosing one from a connection's list, and keeping references true when one is renamed."""

from typing import Any, TypeVar

from orchestration.formats.shapes import settings_of
from orchestration.spec import Part, Preset, WorkflowSpec

from .nodes import unused_name

# No name can hold a tab, so a choice with one is never a preset's name.
SEPARATOR = "\t"
P = TypeVar("P", bound=Part)


def model_choice(connection: str, model: str) -> str:
    return f"{connection}{SEPARATOR}{model}"


def with_chosen_model(spec: WorkflowSpec, choice: str, default: Preset | None) -> tuple[WorkflowSpec, str]:
    """The workflow with a preset for this choice, and that preset's name."""
    connection, separator, model = choice.partition(SEPARATOR)
    if not separator:
        return spec, choice
    # The first preset is everyone's default, so the others keep the model that they had.
    models = spec.models or ({"main": default} if default else {})
    name = unused_name(model[:150], set(models))
    return spec.model_copy(
        update={"models": models | {name: Preset(connection=connection, model=model)}}
    ), name


def following_preset(part: P, old: str, new: str) -> P:
    """`part` with every mention of a preset changed. With no `new` name, the default takes over."""

    def follow(value: Any, names_preset: bool) -> Any:
        if isinstance(value, Part):
            return value if isinstance(value, WorkflowSpec) else following_preset(value, old, new)
        if isinstance(value, dict):
            return {key: follow(item, False) for key, item in value.items()}
        if names_preset and isinstance(value, list):
            return [new if name == old else name for name in value if new or name != old]
        return new if names_preset and value == old else value

    update = {
        setting.attribute: followed
        for setting in settings_of(type(part)).values()
        for value in [getattr(part, setting.attribute)]
        if (followed := follow(value, setting.widget == "preset")) != value
    }
    return part.model_copy(update=update) if update else part
