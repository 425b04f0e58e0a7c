"""A simulation's rules. Its participants are the nodes that Start leads to, and each holds its own reward."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from .base import Name, Part, setting, under_key

MAX_ROUNDS = 10_000

# What a participant's text and code can use, besides each value of the environment by its name.
ROUND_NAMES = {
    "round_number": "The round's number",
    "environment": "The whole environment",
    "history": "The latest rounds",
    "me": "Its own id",
    "moves": "The moves it may play",
}
REWARD_NAMES = ("round_number", "environment", "me", "move", "others")
ENDING_NAMES = ("round_number", "environment", "rewards", "totals")
UPDATE_NAMES = ("round_number", "environment", "actions")
RESERVED_NAMES = frozenset({*ROUND_NAMES, *REWARD_NAMES, *ENDING_NAMES, *UPDATE_NAMES, "reason"})


class Quantity(Part):
    """One number of the environment."""

    label: str = setting("", "Label", "What charts and models call it.")
    start: float = setting(0, "Start", "Its value in the first round.")
    min: float | None = setting(None, "Lowest", "It never falls below this.")
    max: float | None = setting(None, "Highest", "It never rises above this.")
    step: float | None = setting(None, "Max move", "The most that one move may change it, up or down.", ge=0)

    @property
    def largest_change(self) -> float | None:
        if self.step is None and self.min is not None and self.max is not None:
            return self.max - self.min
        return self.step

    def within_bounds(self, value: float) -> float:
        value = value if self.min is None else max(value, self.min)
        return value if self.max is None else min(value, self.max)


class Move(Part):
    """A move that participants choose by its name."""

    description: str = setting("", "Meaning", "Tells a model or a person what choosing it means.")
    changes: dict[Name, float] = setting(
        {}, "Changes", "What it adds to each value. Use a minus sign to take away.", widget="amounts"
    )


class Reward(Part):
    """What a participant gets in a round: all of these, added up."""

    weights: dict[Name, float] = setting(
        {},
        "Reward for each value",
        "It gets each value times this number. Use a minus sign for what it wants less of.",
        widget="amounts",
    )
    payoffs: dict[Name, dict[Name, float]] = setting(
        {},
        "Reward for each pair of moves",
        "What it gets for its own move against each other participant's.",
        widget="amounts",
    )
    base: float = setting(0, "Fixed reward", "Added in every round.", group="More about the reward")
    formula: str = setting(
        "",
        "Reward formula",
        "A Python expression whose value is added.",
        group="More about the reward",
        widget="expression",
    )


class Belief(Part):
    name: str = setting("", "Subject", "What it is a belief about, such as “stance on tariffs”.")
    value: str = setting("", "Belief", "What is believed.")
    about: str = setting("", "Concerns", "Another agent, or else the world.", widget="node")
    confidence: float = setting(1, "Confidence", "From 0 to 1.", ge=0, le=1)
    source: str = setting("given", "Source", "Where it comes from.", widget="hidden")
    step: int = setting(0, "Step", "When it was formed.", widget="hidden", ge=0)


Quantities = dict[
    Name,
    Annotated[
        Quantity,
        BeforeValidator(
            lambda value: {} if value is None else under_key("start", value),
            json_schema_input_type=Quantity | float | None,
        ),
    ],
]
Moves = dict[
    Name, Annotated[Move, BeforeValidator(lambda value: value or {}, json_schema_input_type=Move | None)]
]


class Simulation(Part):
    environment: Quantities = setting(
        {}, "Environment", "The numbers that everyone sees and that moves change, such as a price."
    )
    moves: Moves = setting(
        {},
        "Named moves",
        "Choices such as “cooperate” and “defect”. Without any, a move is a change to each value.",
    )
    update: Literal["mean", "sum", "python"] = setting(
        "mean", "Each round adds", "How everyone's changes become the next round's environment."
    )
    update_code: str = setting(
        "",
        "Update in Python",
        "main(environment, actions, round_number) returns the values that change, by name.",
        widget="code",
    )
    max_rounds: int = setting(20, "Round cap", "The most rounds that are played.", ge=1, le=MAX_ROUNDS)
    stop: Literal["cap", "plateau", "equilibrium", "condition"] = setting(
        "cap", "Stop", "The result always says what stopped it."
    )
    window: int = setting(
        3, "Rounds to compare", "How many rounds the rewards must stay level for.", ge=2, le=1000
    )
    threshold: float = setting(
        0.01, "Counts as level", "The most that anyone's reward may vary over those rounds.", ge=0
    )
    until: str = setting(
        "", "Condition", "A Python expression, tested after each round.", widget="expression"
    )
    recall: int = setting(
        5, "Rounds recalled", "How many earlier rounds participants see.", group="More rules", ge=0, le=100
    )
    belief_decay: float = setting(
        1,
        "Beliefs fade by",
        "After each round, every belief's confidence is multiplied by this.",
        group="More rules",
        ge=0,
        le=1,
    )
    decimals: int | None = setting(
        None,
        "Decimal places",
        "Rounds the environment and the rewards. Exact if left empty.",
        group="More rules",
        ge=0,
        le=12,
    )

    def label_of(self, name: str) -> str:
        quantity = self.environment.get(name)
        return quantity.label if quantity and quantity.label else name

    def moves_among(self, allowed: list[str]) -> list[str]:
        return [name for name in self.moves if name in allowed or not allowed]
