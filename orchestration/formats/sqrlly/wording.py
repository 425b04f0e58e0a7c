"""Rewrites sqrlly's templates and route predicates over Callsheet's names."""

import ast
import json
import re
from collections.abc import Callable

from orchestration.errors import BadInput
from orchestration.spec.language import parse_python, template_names

Meaning = Callable[[str], str | None]

TAG = re.compile(
    r"\{%-?\s*raw\s*-?%\}.*?(?:endraw|\Z)|\{#.*?(?:#\}|\Z)|(\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z))", re.DOTALL
)
WORD = re.compile(
    r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[.|]\s*\w+|\bis\s+(?:not\s+)?\w+|([^\W\d]\w*+)(?!\s*=[^=])"""
)
SIMPLE = re.compile(r"""\w+(\.\w+|\["[^"]*"\]|\['[^']*'\])*|"[^"]*\"""")

DONE = "{name: text for name, text in outputs.items() if text is not None}"
IN_PREDICATES = {
    "evals": "gates",
    "history": (
        "{name: [{'invocation': place, 'result': result} for place, result in enumerate(results)]"
        " for name, results in gate_history.items()}"
    ),
}
IN_STATE = {
    "node_outputs": DONE,
    "completed_nodes": f"set({DONE})",
    "failed_nodes": "set()",
    "node_structured_outputs": "{}",
    "node_worktrees": "worktrees",
    "evaluations": IN_PREDICATES["history"],
    "retries": "{name: len(results) - 1 for name, results in gate_history.items() if len(results) > 1}",
}
FUNCTIONS = {
    "passed": "outputs.get({}) is not None",
    "score": "(gates.get({}) or {{}}).get('score', 0.0)",
    "scores": "(gates.get({}) or {{}}).get('scores', {{}})",
}


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def as_json(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{quoted(key)}: {value}" for key, value in entries.items()) + "}|tojson"


def translate_template(text: str, meaning: Meaning) -> str:
    """Replaces each name that the template does not set itself, where `meaning` gives something else."""
    try:
        free = template_names(text)
    except BadInput:
        return text  # The workflow's checks report it, with the node's name.
    changes = {name: new for name in sorted(free) if (new := meaning(name)) and new != name}

    def replace_word(word: re.Match[str]) -> str:
        new = changes.get(word[1], word[0])
        return new if word[1] not in changes or SIMPLE.fullmatch(new) else f"({new})"

    return TAG.sub(lambda tag: WORD.sub(replace_word, tag[1]) if tag[1] else tag[0], text)


def translate_predicate(predicate: str, meaning: Meaning) -> str:
    tree = parse_python(predicate.strip(), "eval")
    own = {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    return ast.unparse(_Predicate(meaning, own).visit(tree))


def _parsed(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


class _Predicate(ast.NodeTransformer):
    def __init__(self, meaning: Meaning, own: set[str]) -> None:
        self.meaning, self.own = meaning, own

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == "state":
            return _parsed("{" + ", ".join(f"{key!r}: {value}" for key, value in IN_STATE.items()) + "}")
        new = None if node.id in self.own else IN_PREDICATES.get(node.id) or self.meaning(node.id)
        return _parsed(new) if new else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if isinstance(node.func, ast.Name) and node.func.id in FUNCTIONS and len(node.args) == 1:
            return _parsed(FUNCTIONS[node.func.id].format(ast.unparse(node.args[0])))
        if isinstance(node.func, ast.Attribute):
            node.func.value = self.visit(node.func.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """sqrlly lets a.b stand for a["b"]."""
        return self.visit_Subscript(ast.Subscript(node.value, ast.Constant(node.attr), ast.Load()))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match node:
            case ast.Subscript(ast.Name("state"), ast.Constant(str(key))) if key in IN_STATE:
                return _parsed(IN_STATE[key])
        return self.generic_visit(node)
