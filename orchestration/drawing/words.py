"""Conditions and arrows in plain words. Nothing here is evaluated."""

import ast
import re
from functools import lru_cache

from orchestration.spec.arrows import Then
from orchestration.spec.workflow import Edge, WorkflowSpec

KIND_WORDS = {"calls": "calls", "handoffs": "hands off to", "then": "then"}
NAMES = {
    "output": "the answer",
    "input": "the request",
    "previous": "the previous answer",
    "answered_by": "the one who answered",
}
COMPARISONS: dict[type[ast.cmpop], str] = {
    ast.Eq: "is",
    ast.Is: "is",
    ast.NotEq: "is not",
    ast.IsNot: "is not",
    ast.Lt: "is below",
    ast.LtE: "is at most",
    ast.Gt: "is above",
    ast.GtE: "is at least",
    ast.In: "is one of",
    ast.NotIn: "is none of",
}
TIDYING = {"lower", "upper", "casefold", "strip", "lstrip", "rstrip"}
CONVERSIONS = {"str", "int", "float", "bool", "list"}
ENDS = {"startswith": ("starts with", "does not start with"), "endswith": ("ends with", "does not end with")}
LONGEST = 2000


class _NoWords(Exception):
    """The expression holds something that reads better as it was typed."""


@lru_cache(maxsize=1024)
def _parse(expression: str) -> ast.expr:
    return ast.parse(expression.strip(), mode="eval").body


def condition_words(expression: str, workflow: WorkflowSpec | None = None) -> str:
    """`score >= 0.8` reads "score is at least 0.8". What has no plain wording comes back as typed."""
    if len(expression) > LONGEST:
        return expression
    try:
        return _Reader(workflow).claim(_parse(expression))
    except (SyntaxError, ValueError, RecursionError, MemoryError, _NoWords):
        return expression.strip()


def name_words(name: str, workflow: WorkflowSpec | None = None) -> str:
    """What a person calls a name that an expression uses."""
    if workflow and name in workflow.inputs and workflow.inputs[name].label:
        return workflow.inputs[name].label
    if workflow and name in workflow.nodes and name not in NAMES:
        return workflow.name_of(name)
    return NAMES.get(name, name.replace("_", " "))


def names_in(expression: str, workflow: WorkflowSpec) -> dict[str, str]:
    return {name: name_words(name, workflow) for name in re.findall(r"[^\W\d]\w*", expression)}


def arrow_words(edge: Edge, workflow: WorkflowSpec) -> str:
    """The label on an arrow."""
    arrow = edge.arrow
    if not isinstance(arrow, Then):
        return arrow.when or ("calls" if edge.kind == "calls" else "hands off")
    if arrow.when:
        words = arrow.when
    elif arrow.if_:
        words = f"if {condition_words(arrow.if_, workflow)}"
    else:
        words = "if rejected" if arrow.rejected else "otherwise" if arrow.otherwise else "then"
    return words if arrow.loop is None else f"{words}, up to {arrow.loop}×"


class _Reader:
    def __init__(self, workflow: WorkflowSpec | None) -> None:
        self.workflow = workflow

    def claim(self, part: ast.expr, *, nested: bool = False) -> str:
        match part:
            case ast.BoolOp(op, values):
                joiner = " and " if isinstance(op, ast.And) else " or "
                words = joiner.join(self.claim(value, nested=True) for value in values)
                return f"({words})" if nested else words
            case ast.UnaryOp(ast.Not(), ast.Call(ast.Attribute(text, method), [end])) if method in ENDS:
                return f"{self.value(text)} {ENDS[method][1]} {self.value(end)}"
            case ast.UnaryOp(ast.Not(), ast.Compare() as inner):
                return f"not ({self.claim(inner)})"
            case ast.UnaryOp(ast.Not(), ast.Name("output" | "input" | "previous") as text):
                return f"{self.value(text)} is empty"
            case ast.UnaryOp(ast.Not(), inner):
                return f"not {self.claim(inner, nested=True)}"
            case ast.Name("output" | "input" | "previous"):
                return f"{self.value(part)} is not empty"
            case ast.Call(ast.Attribute(text, method), [end]) if method in ENDS:
                return f"{self.value(text)} {ENDS[method][0]} {self.value(end)}"
            case ast.Compare(left, [op], [right]):
                return self.comparison(left, op, right)
        return self.value(part)

    def comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
        if isinstance(op, ast.In | ast.NotIn) and not isinstance(right, ast.List | ast.Tuple | ast.Set):
            verb = "contains" if isinstance(op, ast.In) else "lacks"
            return f"{self.value(right)} {verb} {self.value(left)}"
        return f"{self.value(left)} {COMPARISONS[type(op)]} {self.value(right)}"

    def value(self, part: ast.expr) -> str:
        match part:
            case ast.Constant(None | ""):
                return "empty"
            case ast.Constant(bool(truth)):
                return "yes" if truth else "no"
            case ast.Constant(str(text)):
                return f"“{text}”"
            case ast.Constant(int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant()):
                return ast.unparse(part)
            case ast.Name(name):
                return name_words(name, self.workflow)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return ", ".join(map(self.value, items)) or "empty"
            case ast.BoolOp(ast.Or(), [inner, ast.Constant("" | 0)]):
                return self.value(inner)
            case ast.Call(ast.Attribute(inner, method), []) if method in TIDYING:
                return self.value(inner)
            case ast.Call(ast.Name(function), [inner]) if function in CONVERSIONS:
                return self.value(inner)
            case ast.Call(ast.Name("len"), [ast.Call(ast.Attribute(inner, "split"), [])]):
                return f"the word count of {self.value(inner)}"
            case ast.Call(ast.Name("len"), [inner]):
                return f"the length of {self.value(inner)}"
            case (
                ast.Subscript(owner, ast.Constant(str(key)))
                | ast.Attribute(owner, key)
                | ast.Call(ast.Attribute(owner, "get"), [ast.Constant(str(key))])
            ):
                return self.field(owner, key)
        raise _NoWords

    def field(self, owner: ast.expr, key: str) -> str:
        match owner:
            case ast.Name("outputs" | "gates"):
                return name_words(key, self.workflow)
            case ast.Name("output"):
                return key.replace("_", " ")
        return f"{self.value(owner)}’s {key.replace('_', ' ')}"
