"""Conditions built from menus, and read back into them."""

import ast
import math
from typing import NamedTuple

from orchestration.errors import BadInput


class Test(NamedTuple):
    label: str
    # `{s}` stands for the subject, and `{v}` for the value.
    form: str
    takes: str = "text"


class Clause(NamedTuple):
    subject: str
    test: str
    value: str


TESTS = {
    "contains": Test("contains", "{v} in str({s}).lower()"),
    "lacks": Test("does not contain", "{v} not in str({s}).lower()"),
    "is": Test("is", "str({s}).strip().lower() == {v}"),
    "is_not": Test("is not", "str({s}).strip().lower() != {v}"),
    "starts": Test("starts with", "str({s}).strip().lower().startswith({v})"),
    "at_least": Test("is at least", "float({s}) >= {v}", "number"),
    "more": Test("is more than", "float({s}) > {v}", "number"),
    "at_most": Test("is at most", "float({s}) <= {v}", "number"),
    "less": Test("is less than", "float({s}) < {v}", "number"),
    "longer": Test("is longer than", "len({s}) > {v}", "number"),
    "yes": Test("is yes, or not empty", "{s}", ""),
    "no": Test("is no, or empty", "not {s}", ""),
}
# Shorter spellings, as people write them in files. They are shown in the menus, but never written.
ALSO_READ = {
    "contains": ["{v} in {s}.lower()"],
    "lacks": ["{v} not in {s}.lower()"],
    "is": ["{s} == {v}"],
    "is_not": ["{s} != {v}"],
    "at_least": ["{s} >= {v}"],
    "more": ["{s} > {v}"],
    "at_most": ["{s} <= {v}"],
    "less": ["{s} < {v}"],
}


def write(clauses: list[Clause], joiner: str) -> str:
    return f" {'or' if joiner == 'or' else 'and'} ".join(map(_write, clauses))


def read(expression: str, subjects: list[str]) -> tuple[list[Clause], str] | None:
    """The clauses and the word that joins them, or None if the menus cannot say this."""
    if not expression.strip():
        return [], "and"
    try:
        tree = ast.parse(expression.strip(), mode="eval").body
        parts = tree.values if isinstance(tree, ast.BoolOp) else [tree]
        clauses = [clause for part in parts if (clause := _read(part, subjects))]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    joiner = "or" if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.Or) else "and"
    return (clauses, joiner) if len(clauses) == len(parts) else None


def spelled(expression: str) -> str:
    """One spelling for expressions that differ only in quotes and spaces."""
    try:
        return ast.unparse(ast.parse(expression.strip(), mode="eval"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return expression


def _write(clause: Clause) -> str:
    # A new clause has no test yet. Scores and counts start as numbers.
    is_number = clause.subject == "score" or clause.subject.startswith(("gates[", "len("))
    test = TESTS.get(clause.test) or TESTS["at_least" if is_number else "contains"]
    value = repr(number(clause.value) if test.takes == "number" else clause.value.strip().lower())
    return test.form.format(s=clause.subject, v=value)


def number(text: str) -> int | float:
    try:
        value = float(text.strip() or 0)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise BadInput(f"This needs a number, such as 12.5, not “{text.strip()}”.")
    return int(value) if value.is_integer() else value


def _read(tree: ast.expr, subjects: list[str]) -> Clause | None:
    text = ast.unparse(tree)
    values: list[object] = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    values += [-value for value in values if isinstance(value, int | float)]
    for subject in subjects:
        if (plain := spelled(subject)) not in text:
            continue
        for key, test in TESTS.items():
            wanted = {"text": str, "number": int | float}.get(test.takes)
            for value in [value for value in values if isinstance(value, wanted)] if wanted else [""]:
                forms = [test.form, *ALSO_READ.get(key, [])]
                if any(form.format(s=plain, v=repr(value)) == text for form in forms):
                    return Clause(subject, key, str(value))
    return None
