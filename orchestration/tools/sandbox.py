"""Runs workflow Python in pydantic-monty: no files, no network, and limits on time, memory and output."""

import ast
import datetime
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from orchestration.errors import Failure

if TYPE_CHECKING:
    from pydantic_monty import MontyError

    from .sandbox_workers import Feeds

SCRIPT_SECONDS = 30.0
EXPRESSION_SECONDS = 5.0
MEMORY_MB = 256
MAX_RESULT_SIZE = 10_000_000
MAX_RESULT_DEPTH = 100

# What one value counts towards the result's size, besides its text.
_VALUE_SIZE = 10
_MODULES = frozenset({"json", "re", "math"})
_SCRIPT_FILE = "<python-input-0>"


class Returned(NamedTuple):
    value: Any
    variables: Any


async def evaluate(expression: str, values: Mapping[str, Any]) -> Any:
    """The value of one Python expression. Only the values that it names enter the sandbox."""
    subject = f"The expression “{_shortened(expression.strip())}”"
    try:
        source, names = _read_expression(expression)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Failure(f"{subject} cannot be read: {getattr(error, 'msg', 'it is too complex')}.") from None
    inputs = {name: values[name] for name in names if name in values}
    source = "".join(f"import {name}\n" for name in (names & _MODULES) - inputs.keys()) + source
    result = await _run([(source, inputs)], subject, EXPRESSION_SECONDS, with_line=False)
    return _Plain(subject).of(result)


async def run_main(code: str, arguments: Mapping[str, Any], *, seconds: float | None = None) -> Returned:
    """Calls the code's main(**arguments)."""
    wait = "await " if _main_is_async(code) else ""
    call = f"({wait}main(**_arguments), _arguments.get('variables'))"
    # Under another name, a script's own `if __name__ == "__main__"` block stays idle.
    feeds: Feeds = [(code, {"__name__": "script"}), (call, {"_arguments": dict(arguments)})]
    result = await _run(feeds, "The script", seconds or SCRIPT_SECONDS, with_line=True)
    return Returned(*_Plain("The script").of(result))


@lru_cache(maxsize=1024)
def _read_expression(expression: str) -> tuple[str, frozenset[str]]:
    if not expression.strip():
        raise SyntaxError("it is empty")
    source = f"({expression}\n)"
    tree = ast.parse(source, mode="eval")
    return source, frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


@lru_cache(maxsize=256)
def _main_is_async(code: str) -> bool:
    try:
        body = ast.parse(code).body
    except SyntaxError as error:
        raise Failure(f"The script cannot be read at line {error.lineno or 1}: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise Failure("The script cannot be read: it is too complex, or is not text.") from None
    for node in reversed(body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == "main":
            return isinstance(node, ast.AsyncFunctionDef)
    raise Failure("The script has no main function. Add one that starts with “def main(”.")


async def _run(feeds: "Feeds", subject: str, seconds: float, with_line: bool) -> Any:
    from pydantic_monty import MontyError

    from . import sandbox_workers

    try:
        return await sandbox_workers.run(feeds, seconds, MEMORY_MB)
    except MontyError as error:
        raise Failure(f"{subject} {_what_went_wrong(error, seconds, with_line)}") from None


def _what_went_wrong(error: "MontyError", seconds: float, with_line: bool) -> str:
    cause = error.exception()
    text = _shortened(str(cause), 1000).rstrip(".")
    if getattr(error, "timed_out", False) or (isinstance(cause, TimeoutError) and "limit exceeded" in text):
        return f"was stopped after {seconds:g} seconds."
    if isinstance(cause, MemoryError):
        return f"was stopped because it needed more than {MEMORY_MB} MB of memory."
    if not hasattr(error, "traceback"):
        return f"could not be run: {text}."
    lines = [frame.line for frame in error.traceback() if frame.filename == _SCRIPT_FILE]
    where = f" at line {lines[-1]}" if lines and with_line else ""
    if isinstance(cause, KeyError):
        text = f"there is no key {text}"
    elif isinstance(cause, ModuleNotFoundError | PermissionError):
        text += " (the sandbox has no files, network or installed packages; a Program step has)"
    return f"failed{where}: {text or type(cause).__name__}."


def _shortened(text: str, length: int = 120) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


class _Plain:
    """Turns a result into data that JSON holds exactly, so that a replayed run sees the same."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.room = MAX_RESULT_SIZE

    def of(self, value: Any, depth: int = 0) -> Any:
        self.room -= _VALUE_SIZE + (len(value) if isinstance(value, str) else 0)
        if self.room < 0 or depth > MAX_RESULT_DEPTH:
            raise Failure(
                f"{self.subject} gave a result that is too large. The most is "
                f"{MAX_RESULT_SIZE // 10**6} MB, nested {MAX_RESULT_DEPTH} deep."
            )
        match value:
            case None | bool() | str():
                return value
            case int() if -(2**63) <= value < 2**63:
                return value
            case float() if math.isfinite(value):
                return value
            case int() | float():
                raise Failure(
                    f"{self.subject} gave a number that is too large or undefined. Use str() on it."
                )
            case dict():
                return {str(self.of(key, depth + 1)): self.of(item, depth + 1) for key, item in value.items()}
            case list() | tuple():
                return [self.of(item, depth + 1) for item in value]
            case set() | frozenset():
                items = [self.of(item, depth + 1) for item in value]
                return sorted(
                    items, key=lambda item: (0, item) if type(item) in (int, float) else (1, str(item))
                )
            case datetime.date() | datetime.time():
                return value.isoformat()
            case datetime.timedelta():
                return str(value)
        if isinstance(attributes := getattr(value, "attributes", None), dict):
            return self.of(attributes, depth)
        raise Failure(f"{self.subject} must give text, a number, yes or no, a list or a dictionary.")
