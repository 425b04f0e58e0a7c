"""Programs on Callsheet's own API, such as those that `writer` writes."""

from typing import Any

from orchestration import spec
from orchestration.spec import BaseNode, Part, WorkflowSpec
from orchestration.wording import suggestion

from ..reading import MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES, TOO_DEEP, BadFile
from ..shapes import settings_of
from ..yaml_tree import Scalar
from .expressions import PLAIN
from .reading import Reading
from .values import Made

PARTS: dict[str, type[Part]] = {"Workflow": WorkflowSpec} | {
    name: part
    for name in spec.__all__
    if isinstance(part := getattr(spec, name), type) and issubclass(part, Part)
}
UNREADABLE = object()


def read(reading: Reading) -> bool:
    workflows = [made for made in reading.program.find("Workflow", "WorkflowSpec") if not made.arguments]
    if not workflows:
        return False
    started = [made.owner for made in reading.program.find("main", "run", "arun") if made.owner in workflows]
    data = _data(reading, (started or workflows)[-1], 1)
    nodes = data.pop("nodes", {})
    reading.draft.data, reading.draft.nodes = data, nodes
    return True


def _data(reading: Reading, value: Any, depth: int, line: int = 1) -> Any:
    reading.program.spend(
        1 + (len(value) * MAX_VALUES / MAX_FILE_BYTES if isinstance(value, str) else 0), line
    )
    if depth > MAX_DEPTH:
        raise BadFile(TOO_DEEP, line)
    if isinstance(value, PLAIN):
        return value
    if isinstance(value, Made) and value.kind in PARTS:
        return _data(reading, _settings(value), depth, value.line)
    if isinstance(value, list | tuple):
        return [data for item in value if (data := _data(reading, item, depth + 1, line)) is not UNREADABLE]
    if isinstance(value, dict):
        entries = (
            (_at(key, getattr(item, "line", line)), _data(reading, item, depth + 1, line))
            for key, item in value.items()
        )
        return {key: data for key, data in entries if data is not UNREADABLE}
    if isinstance(value, Made) and value.kind[:1].isupper() and (close := suggestion(value.kind, PARTS)):
        raise BadFile(f"Callsheet has no “{value.kind}”.{close}", value.line)
    reading.unreadable("This value", value, line)
    return UNREADABLE


def _settings(made: Made) -> dict[str, Any]:
    part = PARTS[made.kind]
    if made.arguments:
        raise BadFile(f'Each value given to {made.kind} needs its name, as in name="...".', made.line)
    keys = {setting.attribute: key for key, setting in settings_of(part).items()}
    kind = {"kind": part.model_fields["kind"].default} if issubclass(part, BaseNode) else {}
    return kind | {keys.get(name, name): value for name, value in made.keywords.items()}


def _at(key: str, line: int) -> Scalar:
    scalar = Scalar(key)
    scalar.line, scalar.quoted = line, True
    return scalar
