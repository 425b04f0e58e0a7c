"""Writes a workflow in any format. No export holds a key."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from orchestration.errors import BadInput
from orchestration.wording import suggestion

if TYPE_CHECKING:
    from orchestration.spec import WorkflowSpec


class Format(NamedTuple):
    label: str
    extension: str
    media_type: str


class Exported(NamedTuple):
    """The file, and a sentence for each thing that it does not carry."""

    content: bytes
    notes: list[str]


FORMATS = {
    "yaml": Format("YAML", "yaml", "application/yaml"),
    "python": Format("Python", "py", "text/x-python"),
    "langgraph": Format("LangGraph", "py", "text/x-python"),
    "openai-agents": Format("OpenAI Agents SDK", "py", "text/x-python"),
    "crewai": Format("CrewAI", "py", "text/x-python"),
    "autogen": Format("AutoGen", "py", "text/x-python"),
    "mermaid": Format("Mermaid", "mmd", "text/vnd.mermaid"),
    "dot": Format("Graphviz DOT", "dot", "text/vnd.graphviz"),
    "svg": Format("SVG picture", "svg", "image/svg+xml"),
    "png": Format("PNG picture", "png", "image/png"),
}


def export(workflow: "WorkflowSpec", format: str, kinds: Mapping[str, str] | None = None) -> Exported:
    """`kinds` gives the provider behind each connection, where its name does not say."""
    from .keys import without_keys

    if format not in FORMATS:
        advice = suggestion(format, FORMATS) or f" The formats are: {', '.join(FORMATS)}."
        raise BadInput(f"There is no format called “{format}”.{advice}")
    workflow, dropped = without_keys(workflow)
    content, notes = _write(workflow, format, kinds or {})
    return Exported(content.encode() if isinstance(content, str) else content, dropped + notes)


def _write(workflow: "WorkflowSpec", format: str, kinds: Mapping[str, str]) -> tuple[str | bytes, list[str]]:
    if format == "yaml":
        from . import yaml_file

        return yaml_file.dump(workflow), []
    if format == "python":
        from .python import writer

        return writer.dump(workflow), []
    if format == "mermaid":
        from . import mermaid

        return mermaid.dump(workflow), []
    if format in ("dot", "svg", "png"):
        from orchestration.drawing import images

        return getattr(images, f"to_{format}")(workflow), []
    from . import frameworks

    return frameworks.write(workflow, format, kinds)
