"""The two little languages of a workflow: Jinja in text, and Python in conditions."""

import ast
import builtins
import json
import re
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import minijinja

from orchestration.errors import BadInput

ONE_NAME = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
# A raw block, or a tag, which is the group.
TAG = re.compile(r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
TAG_OR_COMMENT = re.compile(TAG.pattern + r"|\{#", re.DOTALL)
TEMPLATE_FUEL = 1_000_000
TEMPLATE_FUNCTIONS = frozenset({"range", "dict", "namespace", "loop", "debug"})
PYTHON_FUNCTIONS = frozenset(dir(builtins)) | {"json", "re", "math"}


def as_text(value: Any) -> str:
    """A value as it reads in a prompt, an argument or a terminal."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def _shown(value: Any) -> Any:
    return as_text(value) if value is None or isinstance(value, list | dict) else NotImplemented


_templates = minijinja.Environment(
    fuel=TEMPLATE_FUEL,
    finalizer=_shown,
    undefined_behavior="chainable",
    keep_trailing_newline=True,
    auto_escape_callback=lambda _name: False,
)


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def _without_comments(template: str) -> str:
    # "{#" with no closing mark is text, as in a colour or a Markdown anchor.
    if "{#" not in template or "#}" in template:
        return template
    return TAG_OR_COMMENT.sub(lambda found: '{{ "{#" }}' if found[0] == "{#" else found[0], template)


@lru_cache(maxsize=4096)
def template_names(template: str) -> frozenset[str]:
    """The names that a template reads."""
    if not is_template(template):
        return frozenset()
    source = _without_comments(template)
    try:
        minijinja.Environment(templates={"text": source}).add_template("text", source)
    except minijinja.TemplateError as error:
        raise BadInput(
            f"Line {error.line} has double braces that cannot be read ({error.detail}). "
            "To show them as they are, put {% raw %} before them and {% endraw %} after."
        ) from None
    return frozenset(_templates.undeclared_variables_in_str(source))


def render(template: str, values: Mapping[str, Any]) -> str:
    if not is_template(template):
        return template
    try:
        return _templates.render_str(_without_comments(template), None, **values)
    except minijinja.TemplateError as error:
        raise BadInput(
            f"Line {error.line} of its text cannot be filled in: {error.detail or error.kind}."
        ) from None


def parse_python(source: str, mode: str) -> ast.AST:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode=mode)
    except SyntaxError as error:
        where = f"Line {error.lineno}" if mode == "exec" else f"“{source}”"
        raise BadInput(f"{where} is not valid Python: {error.msg}.") from None
    except (RecursionError, MemoryError, ValueError):
        raise BadInput("The Python is nested too deeply to be read.") from None


@lru_cache(maxsize=4096)
def expression_names(expression: str) -> frozenset[str]:
    """The names that an expression reads, Python's own functions included."""
    tree = parse_python(expression.strip(), "eval")
    assigned = frozenset(part.target.id for part in ast.walk(tree) if isinstance(part, ast.NamedExpr))
    read, pending = set(), [(tree, assigned)]
    while pending:
        part, bound = pending.pop()
        match part:
            case ast.Name(id=name) if name not in bound:
                read.add(name)
            case ast.Lambda(args=parameters, body=body):
                own = {one.arg for one in ast.iter_child_nodes(parameters) if isinstance(one, ast.arg)}
                pending += [(parameters, bound), (body, bound | own)]
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                for loop in part.generators:
                    pending.append((loop.iter, bound))
                    bound |= {one.id for one in ast.walk(loop.target) if isinstance(one, ast.Name)}
                    pending += [(test, bound) for test in loop.ifs]
                pending += [(one, bound) for one in ast.iter_child_nodes(part) if isinstance(one, ast.expr)]
            case _:
                pending += [(one, bound) for one in ast.iter_child_nodes(part)]
    return frozenset(read)
