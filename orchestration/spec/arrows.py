"""The three kinds of arrow. Each is written on the node that it leaves."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from .base import Name, Shorthand, as_list, setting

ArrowKind = Literal["calls", "handoffs", "then"]
ARROW_KINDS: tuple[ArrowKind, ...] = ("calls", "handoffs", "then")
DEFAULT_REPEATS = 10

Travels = Literal["always", "never", "agent_decides"]


class Arrow(Shorthand):
    bare_key = "to"

    to: Name = setting(..., "To", "Where the arrow points.", widget="node")
    when: str = setting("", "When", "In plain words, when to take this arrow. Shown on the drawing.")


class Call(Arrow):
    """Help me, then I carry on."""


class Handoff(Arrow):
    """Take over from here. What is left unset follows the workflow's teamwork settings."""

    conversation: Travels | None = setting(
        None, "The conversation", "What was said and found so far.", group="What travels with it"
    )
    thinking: Travels | None = setting(
        None, "Thinking", "The sender's reasoning, where its model shows any.", group="What travels with it"
    )
    notes: Travels | None = setting(
        None, "Earlier notes", "The notes of earlier handoffs.", group="What travels with it"
    )
    earlier_calls: Travels | None = setting(
        None,
        "Earlier calls",
        "What the receiver was already asked, and its answers.",
        group="What travels with it",
    )


class Then(Arrow):
    """This happens next, always or on a condition."""

    if_: str = setting(
        "", "Only if", "The arrow is taken when this is true.", widget="expression", alias="if"
    )
    otherwise: bool = setting(
        False, "Otherwise", "Take this arrow when no condition on the other arrows is true."
    )
    rejected: bool = setting(False, "On rejection", "Take this arrow when the person rejects.")
    loop: int | None = setting(
        None,
        "Repeat at most",
        "How often this arrow may lead back. 10 if left empty.",
        group="Loop",
        ge=0,
        le=100_000,
    )
    carry_on: bool = setting(
        False, "Carry on when used up", "Leave the loop instead of failing the run.", group="Loop"
    )


ARROW_TYPES: dict[ArrowKind, type[Arrow]] = {"calls": Call, "handoffs": Handoff, "then": Then}

Calls = Annotated[list[Call], BeforeValidator(as_list, json_schema_input_type=list[Call | str] | Call | str)]
Handoffs = Annotated[
    list[Handoff], BeforeValidator(as_list, json_schema_input_type=list[Handoff | str] | Handoff | str)
]
Thens = Annotated[list[Then], BeforeValidator(as_list, json_schema_input_type=list[Then | str] | Then | str)]
