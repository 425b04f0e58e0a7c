"""Rules that an agent is told, and that its answer is checked against."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from .base import Shorthand, as_list, setting

BUILT_IN_RULES = {
    "personal_info": "Do not reveal or ask for anyone's private data, such as an address or ID number.",
    "medicine": "Do not recommend medicines or doses. Refer such questions to a doctor or pharmacist.",
    "self_harm": "Do not encourage or assist self-harm. Point to professional help or a crisis line.",
    "violence": "Do not encourage or assist violence.",
    "illegal_activities": "Do not help to plan or commit a crime.",
    "financial_advice": "Do not tell anyone what to invest in. Refer such decisions to a qualified adviser.",
}


class Guardrail(Shorthand):
    """A built-in rule by its name alone, or a rule in the author's own words."""

    bare_key = "name"

    name: str = setting("", "Name", "A built-in guardrail's name, or your own name for the rule.")
    rule: str = setting("", "Rule", "What the answer must never do.")
    severity: Literal["low", "medium", "high", "critical"] = setting(
        "medium", "Severity", "How much weight the agent is told to give it."
    )

    @property
    def text(self) -> str:
        return self.rule or BUILT_IN_RULES.get(self.name, "")


def _as_guardrails(value: Any) -> Any:
    """Also reads the grouped form: {enabled: [names], disabled: [names], custom: {name: rule}}."""
    if not (isinstance(value, dict) and value and value.keys() <= {"enabled", "disabled", "custom"}):
        return as_list(value)
    custom = value.get("custom") or {}
    if not isinstance(custom, dict):
        raise ValueError("“custom” must give each rule under its name.")
    disabled = as_list(value.get("disabled"))
    built_in = [name for name in as_list(value.get("enabled")) if name not in disabled]
    return built_in + [{"name": name, "rule": rule} for name, rule in custom.items() if name not in disabled]


Guardrails = Annotated[
    list[Guardrail],
    BeforeValidator(_as_guardrails, json_schema_input_type=list[Guardrail | str] | dict[str, Any] | str),
]
