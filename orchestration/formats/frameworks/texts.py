"""A workflow's templates and expressions, as source for a full program."""

import ast
from collections.abc import Sequence
from typing import Any

from orchestration.engine.prompts import paragraphs
from orchestration.engine.scope import Scope
from orchestration.spec import SubWorkflow
from orchestration.spec.language import (
    ONE_NAME,
    PYTHON_FUNCTIONS,
    expression_names,
    is_template,
    parse_python,
    template_names,
)
from orchestration.spec.names import BUILT_IN_NAMES, variable_names
from orchestration.tools import filling, secrets

from ..python.writer import literal
from .layout import Code, call
from .program import Program

# What a program has to keep track of, if anything reads it.
_FEATURES = {
    "attempt": "attempt",
    "outputs": "outputs",
    "gates": "gate_names",
    "gate_history": "gate_history",
    "sender": "sender",
    "workdir": "workdir",
}
# An expression made of these alone is written as a lambda. Any other is kept as text, as it was typed.
_SIMPLE = (
    ast.Expression, ast.Name, ast.Load, ast.Constant, ast.Subscript, ast.Attribute, ast.Call, ast.BoolOp,
    ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE,
    ast.In, ast.NotIn,
)  # fmt: skip
_SIMPLE_FUNCTIONS = {"len", "int", "float", "str"}
_LONGEST_LAMBDA = 56


class Texts:
    """`who` is the node that is being written, for a refusal to name."""

    def __init__(self, program: Program, scope: Scope) -> None:
        self.program = program
        self.who = ""
        workflow = scope.workflow
        given = [
            name
            for owner in scope.lineage[1:]
            for node in owner.nodes.values()
            if isinstance(node, SubWorkflow)
            for name in node.inputs
        ]
        self._values = {*BUILT_IN_NAMES, *workflow.nodes, *variable_names(workflow), *given}

    def reads(self, names: frozenset[str]) -> None:
        self.program.features |= {_FEATURES[name] for name in names & _FEATURES.keys()}
        if "worktrees" in names:
            self.program.refuse(self.who, "It reads “worktrees”, and a program makes none.")

    def text(self, template: str, jinja: Code | None = None) -> Any:
        if not is_template(template):
            return template
        self.program.features.add("templates")
        self.reads(template_names(template))
        return call("ctx.render", template, jinja=jinja)

    def joined(self, templates: Sequence[str], *plain: str) -> Any:
        if not any(map(is_template, templates)):
            return paragraphs(*templates, *plain)
        parts = [*map(self.text, templates), *filter(None, plain)]
        return parts[0] if len(parts) == 1 else call("paragraphs", *parts)

    def value(self, template: str) -> Any:
        """A template that is one name alone gives that value, with its type."""
        if alone := ONE_NAME.fullmatch(template):
            self.reads(frozenset({alone[1]}))
            return Code(f"ctx[{literal(alone[1])}]")
        return self.text(template)

    def data(self, value: Any) -> Any:
        """Data for a tool, in which any lone expression keeps its type."""
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if not isinstance(value, str):
            return value
        if filling.is_lone(value) and not ONE_NAME.fullmatch(value):
            return call("read_json", self.text(f"{{{{ ({value.strip()[2:-2].strip('-')}) | tojson }}}}"))
        return self.value(value)

    def secrets_in(self, templates: Sequence[str]) -> list[str]:
        names = secrets.names_in(templates)
        self.program.secrets.update(dict.fromkeys(names))
        self.program.environment |= {f"SECRET_{name}" for name in names}
        return names

    def expression(self, source: str) -> Any:
        """A function whose parameters are the names of the values that it reads."""
        source = source.strip()
        names = expression_names(source)
        self.reads(names)
        self.program.features.add("expressions")
        parameters = sorted(name for name in names if name in self._values or name not in PYTHON_FUNCTIONS)
        head = " ".join(["lambda", ", ".join(parameters)]).strip()
        tree = parse_python(source, "eval")
        if names - set(parameters) <= _SIMPLE_FUNCTIONS and all(map(_is_simple, ast.walk(tree))):
            written = f"{head}: {ast.unparse(_DoubleQuotes().visit(tree))}"
            if len(written) <= _LONGEST_LAMBDA and written.isascii():
                return Code(written)
        self.program.runs_code_unsandboxed()
        ending = "\n" if "#" in source else ""
        return call("compiled", f"{head}: ({source}{ending})")


def _is_simple(part: ast.AST) -> bool:
    match part:
        case ast.Constant(value=value):
            return type(value) in (str, int) or (type(value) is float and "e" not in repr(value))
        case ast.UnaryOp(operand=ast.Compare() | ast.UnaryOp()) | ast.Name(id="l" | "I" | "O"):
            return False
        case ast.Attribute(attr=name):
            return (hasattr(str, name) and not name.startswith(("_", "format"))) or name == "get"
    return isinstance(part, _SIMPLE)


class _DoubleQuotes(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Name(literal(node.value)) if isinstance(node.value, str) else node
