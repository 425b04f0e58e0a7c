"""Named model settings, shared by agents."""

from typing import Literal

from pydantic import JsonValue, field_validator

from .base import Part, Texts, setting

# The engine sets the first group. The rest belong to a connection, which a workflow may only name.
RESERVED_PARAMETERS = frozenset(
    {"model", "messages", "tools", "functions", "stream", "stream_options", "response_format", "n"}
    | {"api_key", "api_base", "base_url", "api_version", "headers", "extra_headers", "custom_llm_provider"}
)


class Preset(Part):
    connection: str = setting("", "Connection", "Where the model runs.", widget="connection")
    model: str = setting("", "Model", "The model's name at that connection.")
    temperature: float | None = setting(
        None, "Temperature", "Lower is steadier, higher is more varied.", ge=0, le=2
    )
    max_tokens: int | None = setting(
        None, "Longest reply", "The most tokens in one reply.", group="Advanced", gt=0
    )
    timeout: float | None = setting(None, "Timeout", "Seconds to wait for the model.", group="Advanced", gt=0)
    top_p: float | None = setting(
        None, "Top-p", "Lower keeps to the likeliest words.", group="Advanced", ge=0, le=1
    )
    frequency_penalty: float | None = setting(
        None, "Frequency penalty", "Higher discourages repeating words.", group="Advanced", ge=-2, le=2
    )
    presence_penalty: float | None = setting(
        None, "Presence penalty", "Higher encourages new topics.", group="Advanced", ge=-2, le=2
    )
    stop: Texts = setting(
        [], "Stop at", "The reply ends at any of these, one on each line.", group="Advanced"
    )
    tool_choice: Literal["auto", "required", "none"] = setting(
        "auto",
        "Tool use",
        "Whether the model may, must or must not use a tool in its first turn.",
        group="Advanced",
    )
    context_size: int | None = setting(
        None, "Context size", "How many tokens a local model reads at once.", group="Advanced", gt=0
    )
    fallbacks: Texts = setting(
        [],
        "Fall back to",
        "Other presets to try, in order, when this model is overloaded.",
        group="Advanced",
        widget="preset",
    )
    extra: dict[str, JsonValue] = setting(
        {}, "Extra parameters", "Sent to the model as they are.", group="Advanced"
    )
    input_price: float | None = setting(
        None,
        "Input price",
        "Dollars for a million input tokens, where Callsheet does not know it.",
        group="Prices",
        ge=0,
    )
    output_price: float | None = setting(
        None, "Output price", "Dollars for a million output tokens.", group="Prices", ge=0
    )

    @field_validator("extra")
    @classmethod
    def _refuse_reserved(cls, extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if reserved := sorted(key for key in extra if key.lower() in RESERVED_PARAMETERS):
            raise ValueError(
                f"“{reserved[0]}” cannot be an extra parameter: Callsheet or the connection sets it."
            )
        return extra
