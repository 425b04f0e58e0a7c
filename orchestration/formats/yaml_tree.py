"""YAML as dicts, lists and `Scalar`s: text exactly as typed, with its line.

Nothing is guessed to be a number or a yes/no here. Only the field that receives a value knows that.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from .reading import MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES, TOO_DEEP, BadFile, require_size

WHOLE_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,399})")
DECIMAL = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
TRUTHS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
NOTHING = ("", "~", "null")
STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")
}
QUOTE_TEMPLATE = 'Text that starts with { must be in quotes, as in "{{ input }}".'


class Scalar(str):
    line: int
    quoted: bool


def line_of(value: Any) -> int | None:
    while isinstance(value, dict | list) and value:
        value = next(iter(value))
    return getattr(value, "line", None)


def is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, Scalar) and not value.quoted and value in NOTHING)


def typed(value: Any) -> Any:
    """The value's meaning in YAML 1.2, except that 007 keeps its zeros and stays text."""
    if isinstance(value, dict):
        return {str(key): typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Scalar):
        return value
    if value.quoted:
        return str(value)
    if value in NOTHING:
        return None
    if WHOLE_NUMBER.fullmatch(value):
        return int(value)
    return float(value) if DECIMAL.fullmatch(value) else TRUTHS.get(value, str(value))


def read_tree(text: str) -> Any:
    """The one document in `text`, or None if it is empty."""
    require_size(len(text))
    builder = _Builder()
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            builder.add(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text.split("\n")) from None
    except (yaml.YAMLError, UnicodeEncodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise BadFile("This holds an invisible control character. Retype the line.", line) from None
    documents = [document for document in builder.documents if not is_nothing(document)]
    if len(documents) > 1:
        problem = "A second document starts here, after ---. Keep one workflow in each file."
        raise BadFile(problem, line_of(documents[1]))
    return documents[0] if documents else None


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not been read yet."""

    value: Any
    anchor: str | None = None
    values_before: int = 0
    characters_before: int = 0
    key: Scalar | None = None
    height: int = 1


class _Builder:
    def __init__(self) -> None:
        self.documents: list[Any] = []
        self.stack = [_Open(self.documents)]
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        # Both count what aliases repeat, so that a small file cannot expand into a huge one.
        self.values = self.characters = 0

    def add(self, event: Any) -> None:
        line = event.start_mark.line + 1
        tag = getattr(event, "tag", None)
        if tag and tag not in STANDARD_TAGS:
            raise BadFile("Tags are not read. If this is text that starts with !, put it in quotes.", line)
        if isinstance(event, yaml.ScalarEvent):
            scalar = Scalar(event.value)
            scalar.line, scalar.quoted = line, tag.endswith(":str") if tag else bool(event.style)
            self._count(1, len(scalar), 0, line)
            if event.anchor:
                self.anchors[event.anchor] = (scalar, 1, len(scalar), 0)
            self._place(scalar, 0, line)
        elif isinstance(event, yaml.CollectionStartEvent):
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self.stack.append(_Open(empty, event.anchor, self.values, self.characters))
            self._count(1, 0, 0, line)
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.stack.pop()
            value = _merged(done.value)
            if done.anchor:
                size = self.values - done.values_before, self.characters - done.characters_before
                self.anchors[done.anchor] = (value, *size, done.height)
            self._place(value, done.height, line)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                problem = f"*{event.anchor} repeats nothing above it. If it is text, put it in quotes."
                raise BadFile(problem, line)
            value, values, characters, height = self.anchors[event.anchor]
            self._count(values, characters, height, line)
            self._place(value, height, line)

    def _count(self, values: int, characters: int, height: int, line: int) -> None:
        self.values += values
        self.characters += characters
        if len(self.stack) + height > MAX_DEPTH:
            raise BadFile(TOO_DEEP, line)
        if self.values > MAX_VALUES or self.characters > MAX_FILE_BYTES:
            limits = f"{MAX_VALUES:,} values or {MAX_FILE_BYTES:,} characters"
            raise BadFile(f"With its aliases written out, this file is past the limit of {limits}.", line)

    def _place(self, value: Any, height: int, line: int) -> None:
        parent = self.stack[-1]
        if height >= parent.height:
            parent.height = height + 1
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is not None:
            parent.value[parent.key] = value
            parent.key = None
        elif not isinstance(value, Scalar):
            raise BadFile(QUOTE_TEMPLATE, line)
        elif value in parent.value:
            first = next(key for key in parent.value if key == value)
            problem = f"“{value}” is given twice, on lines {first.line} and {line}. Rename or remove one."
            raise BadFile(problem, line)
        else:
            parent.key = value


def _merged(value: Any) -> Any:
    """Applies `<<: *other`, which borrows the keys that a mapping does not give itself."""
    if not (isinstance(value, dict) and "<<" in value):
        return value
    key = next(key for key in value if key == "<<")
    if key.quoted:
        return value
    borrowed = value.pop(key)
    for other in borrowed if isinstance(borrowed, list) else [borrowed]:
        if not isinstance(other, dict):
            raise BadFile("<< must be followed by an alias of other settings, such as *shared.", key.line)
        value |= {name: item for name, item in other.items() if name not in value}
    return value


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[str]) -> BadFile:
    problem, context = error.problem or "", error.context or ""
    never_closed = "quoted scalar" in context and "escape" not in problem and "hexdecimal" not in problem
    at_its_start = never_closed or "flow" in context or "simple key" in context
    mark = (error.context_mark if at_its_start else None) or error.problem_mark
    number = min(mark.line, len(lines) - 1) if mark else 0
    line = lines[number]
    if "nesting depth" in problem:
        advice = TOO_DEEP
    elif re.match(r" *\t", line):
        advice = "This line is indented with a tab. Use spaces."
    elif pasted := [
        near for near in (number - 1, number) if near >= 0 and re.search(r"(^ *|:)\xa0", lines[near])
    ]:
        number = pasted[0]
        advice = "This line has non-breaking spaces, as in text from a web page. Retype its spaces."
    elif re.search(r"(:|-)\s+\{[{%]", line):
        advice = QUOTE_TEMPLATE
    elif never_closed:
        advice = "A quote opens here and never closes."
    elif "quoted scalar" in context:
        advice = "Inside double quotes, a backslash must be doubled. Or use single quotes."
    elif "flow" in context:
        advice = "A bracket opens here and does not close, or a comma is missing inside it."
    elif "simple key" in context:
        advice = "A colon and a space are missing after the name, or the line is not indented enough."
    elif "mapping values" in problem and line.count(": ") + line.rstrip().endswith(":") > 1:
        advice = "Text that holds a colon must be in quotes."
    elif "mapping values" in problem:
        advice = "This line is indented too far, or the line above it lacks a colon and a space."
    elif re.search(r""":\s+(["'].*["']\s*\S|\[.*\]\s*\S|[@`%*&|>].)""", line):
        advice = "Text that starts with a quote or a symbol must be in quotes as a whole."
    else:
        advice = "This line does not line up with the ones above it. Check its indentation."
    return BadFile(advice, number + 1)
