"""What any step can have around its work: a quality check, and a repeat for each item."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from .base import Part, Shorthand, Texts, as_list, setting

Score = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=3600)]


class Gate(Part):
    """A quality check. Where several scorers are set, the lowest score counts."""

    judge: str = setting(
        "",
        "A model judges that",
        "What a good answer is like. Each check costs a model call.",
        widget="template",
    )
    contains: Texts = setting([], "Must contain", "Words that must be in the answer, one on each line.")
    min_length: int | None = setting(None, "Shortest", "The fewest characters allowed.", ge=0)
    max_length: int | None = setting(None, "Longest", "The most characters allowed.", ge=0)
    valid_json: bool = setting(False, "Must be valid JSON", "For answers that another program will read.")
    threshold: Score = setting(0.7, "Passing score", "From 0 to 1.")
    retries: int = setting(2, "Retries", "How often to try again, with the feedback.", ge=0, le=100)
    blocking: bool = setting(
        True, "Fail the step if it never passes", "Otherwise the run carries on with a warning."
    )
    dimensions: dict[str, Score] = setting(
        {},
        "Separate scores",
        "Qualities to score one by one, each with its own passing score.",
        group="Advanced",
    )
    backoff: Annotated[list[Seconds], BeforeValidator(as_list)] = setting(
        [], "Wait before retries", "Seconds before each retry. The last one repeats.", group="Advanced"
    )
    model: str = setting(
        "", "Judge's model", "The workflow's default if left empty.", group="Advanced", widget="preset"
    )
    judge_file: str = setting(
        "",
        "Judge's criteria from a file",
        "A file that holds what the judge looks for.",
        group="Advanced",
        widget="file",
    )
    python: str = setting(
        "",
        "Python scorer",
        "Code whose main(output) returns a score from 0 to 1.",
        group="Advanced",
        widget="code",
    )
    script: str = setting(
        "",
        "Scoring script",
        "A script on this computer that reads the answer and prints a score.",
        group="Advanced",
        widget="file",
    )
    env: dict[str, str] = setting(
        {},
        "Script's environment",
        "Extra values for the scoring script.",
        group="Advanced",
        widget="template_line",
    )


class ForEach(Shorthand):
    """Runs the step once for each item. Its output is the list of their outputs, in order."""

    bare_key = "in"

    in_: str = setting(
        "", "For each item in", "A list: an input, or an earlier answer.", widget="expression", alias="in"
    )
    file: str = setting(
        "", "Or in this file", "A JSON file that holds the list.", group="Advanced", widget="template_line"
    )
    worker: str = setting(
        "",
        "Done by",
        "Picks, for each item, which of the nodes that this one calls does it.",
        group="Advanced",
        widget="expression",
    )
    parallel: int | None = setting(
        None,
        "At once",
        "How many items run together. With 1, each sees the results before it.",
        ge=1,
        le=1000,
    )
    in_order_if: str = setting(
        "",
        "One at a time if",
        "When this is true, items run one by one and see the results before them.",
        group="Advanced",
        widget="expression",
    )
    carry_on: bool = setting(
        False, "Carry on if an item fails", "A failed item leaves an empty place in the list."
    )
