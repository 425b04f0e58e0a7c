"""What every reader shares: its result, its error, and the limits on what it is given."""

from io import BytesIO, TextIOWrapper
from typing import NamedTuple

from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 10 * MEGABYTE
MAX_TOTAL_BYTES = 50 * MEGABYTE
MAX_FILES = 5_000
MAX_DEPTH = 100
MAX_VALUES = 500_000
TOO_DEEP = f"This is nested more than {MAX_DEPTH} levels deep, which is the limit."


class Loaded(NamedTuple):
    """A workflow, and a sentence for each thing that was left out or changed on the way."""

    workflow: WorkflowSpec
    notes: list[str]


class BadFile(BadInput):
    def __init__(self, problem: str, line: int | None = None, file: str = "") -> None:
        super().__init__(located(problem, line, file))
        self.problem, self.line, self.file = problem, line, file

    def within(self, file: str) -> "BadFile":
        return self if self.file else BadFile(self.problem, self.line, file)


def located(sentence: str, line: int | None, file: str = "") -> str:
    if file:
        return f"{file}, line {line}: {sentence}" if line else f"{file}: {sentence}"
    return f"Line {line}: {sentence}" if line else sentence


def require_size(size: int, file: str = "") -> None:
    if size > MAX_FILE_BYTES:
        raise BadFile(f"This file is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB.", file=file)


def without_fence(text: str) -> str:
    """Text copied from a chat or a README with its ``` lines, which are blanked to keep the line numbers."""
    lines = text.rstrip().split("\n")
    first = next((place for place, line in enumerate(lines) if line.strip()), 0)
    if not (lines[first].startswith("```") and lines[-1] == "```" and first < len(lines) - 1):
        return text
    return "\n".join([""] * (first + 1) + lines[first + 1 : -1] + [""])


def decode(content: bytes, file: str) -> str:
    try:
        return TextIOWrapper(BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadFile("This is not UTF-8 text. Save the file as UTF-8 and try again.", line, file) from None
