"""Writes the reference pages from the spec and the command line: `make docs`."""

import json
import typing
from pathlib import Path

import click

from designer.cli import main
from orchestration.spec import NODE_TYPES, BaseNode, Part, WorkflowSpec

DOCS = Path(__file__).parents[2] / "docs"

COMMAND_LINE = """# Command line

Results go to standard output and progress to standard error. The exit status is 0 when the work finished,
1 when a run did not, and 2 for bad input. A run without `--log` is recorded in the data folder until it
finishes, so that `--resume` can go on with it. An existing log is never overwritten: it is renamed with a
number.
"""


def parts_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Part):
        return [annotation]
    return [part for argument in typing.get_args(annotation) for part in parts_in(argument)]


def choices_in(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [choice for argument in typing.get_args(annotation) for choice in choices_in(argument)]


def row(name, field):
    parts = [part for part in parts_in(field.annotation) if not issubclass(part, BaseNode | WorkflowSpec)]
    links = "".join(f" See [{part.__name__}](#{part.__name__.lower()})." for part in dict.fromkeys(parts))
    choices = ", ".join(f"`{choice}`" for choice in choices_in(field.annotation))
    has_default = isinstance(field.default, bool | int | float | str) and field.default != ""
    default = (
        f"`{json.dumps(field.default).strip(chr(34))}`" if has_default else "required" * field.is_required()
    )
    return (
        f"| `{field.alias or name}` | {field.title} | {default} | "
        f"{field.description}{choices and f' One of {choices}.'}{links} |"
    )


def settings_page():
    headings = {WorkflowSpec: "Workflow", BaseNode: "Every node"} | {
        node: f"kind: {kind}" for kind, node in NODE_TYPES.items()
    }
    lines = [
        "# Settings",
        "",
        "Every key of a [workflow file](workflow-files.md), with its label in the editor.",
    ]
    pending = list(headings)
    for part in pending:
        part.model_rebuild()
        shared = BaseNode.model_fields if part in NODE_TYPES.values() else ["kind"] * (part is BaseNode)
        fields = {name: field for name, field in part.model_fields.items() if name not in shared}
        lines += [
            "",
            f"## {headings.get(part, part.__name__)}",
            "",
            "| Key | Label | Default | Means |",
            "|---|---|---|---|",
        ]
        lines += [row(name, field) for name, field in fields.items()]
        pending += [
            inner
            for inner in dict.fromkeys(
                inner for field in fields.values() for inner in parts_in(field.annotation)
            )
            if inner not in pending
        ]
    return "\n".join(lines) + "\n"


def command_page():
    root = click.Context(main, info_name="callsheet", terminal_width=100, max_content_width=100)
    sections = [COMMAND_LINE]
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        sections.append(
            f"## {name}\n\n```text\n{command.get_help(click.Context(command, root, name))}\n```\n"
        )
    return "\n".join(sections)


PAGES = {"settings.md": settings_page, "command-line.md": command_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write())
