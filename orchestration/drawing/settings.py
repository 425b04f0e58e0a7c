"""The settings of a workflow, its nodes and its arrows as HTML to read, labelled from the spec."""

from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from orchestration.spec.workflow import WorkflowSpec
from orchestration.wording import counted

from .text import escape
from .words import KIND_WORDS, condition_words


def all_settings(workflow: WorkflowSpec) -> list[tuple[str, str]]:
    """By node or edge id. The workflow's own come first, under an empty id."""

    def page(title: str, subtitle: str, part: BaseModel) -> str:
        heading = f'<h2 dir="auto">{escape(title)}</h2><p class="p-muted">{escape(subtitle)}</p>'
        return f'<div class="p-settings">{heading}{_fields(part, workflow, leave_out=("name", "to"))}</div>'

    hint = f"{counted(len(workflow.nodes), 'node')}. Click a node or an arrow to see its settings."
    pages = [("", page(workflow.name or "Workflow", hint, workflow))]
    for node_id, node in workflow.nodes.items():
        arrows = [f"{KIND_WORDS[kind]} {workflow.name_of(arrow.to)}" for kind, arrow in node.arrows()]
        pages.append((node_id, page(workflow.name_of(node_id), " · ".join([node.noun, *arrows[:8]]), node)))
    for edge in workflow.edges():
        title = f"{workflow.name_of(edge.source)} {KIND_WORDS[edge.kind]} {workflow.name_of(edge.arrow.to)}"
        pages.append((edge.id, page(title, "Arrow", edge.arrow)))
    return pages


def _fields(part: BaseModel, workflow: WorkflowSpec, leave_out: tuple[str, ...] = ()) -> str:
    rows = []
    fields = type(part).model_fields
    # As in the editor, the settings that are folded under a group come last.
    for name in sorted(fields, key=lambda name: _hint(fields[name], "group") is not None):
        field = fields[name]
        value = getattr(part, name)
        widget = _hint(field, "widget")
        if not field.title or widget == "hidden" or name in leave_out or value == field.default:
            continue
        if isinstance(value, WorkflowSpec):
            value = value.name or counted(len(value.nodes), "node")
        elif widget == "expression":
            value = condition_words(value, workflow)
        elif widget == "node":
            value = workflow.name_of(value)
        shown = _value(value, workflow)
        rows.append(
            f'<dt title="{escape(field.description or "")}">{escape(field.title)}</dt>'
            f"<dd>{f'<code>{shown}</code>' if widget == 'code' else shown}</dd>"
        )
    return f"<dl>{''.join(rows)}</dl>" if rows else ""


def _hint(field: FieldInfo, key: str) -> object:
    return field.json_schema_extra.get(key) if isinstance(field.json_schema_extra, dict) else None


def _value(value: Any, workflow: WorkflowSpec) -> str:
    match value:
        case BaseModel():
            return _fields(value, workflow) or "With the usual settings"
        case dict():
            rows = (f"<dt>{escape(key)}</dt><dd>{_value(item, workflow)}</dd>" for key, item in value.items())
            return f"<dl>{''.join(rows)}</dl>"
        case list():
            return f"<ul>{''.join(f'<li>{_value(item, workflow)}</li>' for item in value)}</ul>"
        case bool():
            return "Yes" if value else "No"
        case None:
            return "Empty"
    return f'<div class="p-text" dir="auto">{escape(str(value))}</div>'
