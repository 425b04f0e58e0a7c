"""Where a function's local names live once its code has become steps."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .values import Scope

LOOPS = (ast.For, ast.AsyncFor, ast.While)
OWN_NAMES = (
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
    ast.Lambda,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
)
CHANGES_IN_PLACE = {
    "append",
    "extend",
    "insert",
    "pop",
    "remove",
    "clear",
    "sort",
    "reverse",
    "update",
    "setdefault",
    "add",
}

# A node, and the settings of the arrow that is to leave it. None is the start of the run.
Exit = tuple[str | None, dict[str, Any]]


def own_nodes(nodes: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """All that is in these nodes, short of what has names of its own."""
    for node in nodes:
        yield node
        if not isinstance(node, OWN_NAMES):
            yield from own_nodes(list(ast.iter_child_nodes(node)))


def changed_in(nodes: Sequence[ast.AST]) -> Iterator[str]:
    """Each name, or attribute of self, once for every place that sets it and twice where it is altered."""
    for node in own_nodes(nodes):
        match node:
            case ast.Name(ctx=ast.Store()):
                yield node.id
            case ast.Attribute(ctx=ast.Store()):
                yield from [ast.unparse(node)] * 2
            case ast.AugAssign(target) | ast.Subscript(target, ctx=ast.Store() | ast.Del()):
                yield from [_root(target)] * 2
            case ast.Call(ast.Attribute(target, method)) if method in CHANGES_IN_PLACE:
                yield from [_root(target)] * 2


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return ast.unparse(node)


@dataclass
class Frame:
    """A name that is set once stands for a step's answer or an expression. Any other becomes a variable."""

    scope: Scope
    meanings: dict[str, ast.expr] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    returns: list[Exit] = field(default_factory=list)
    result: str | None = None

    def __post_init__(self) -> None:
        body, definition = self.scope.body, self.scope.definition
        parameters = (
            [node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg)]
            if definition
            else []
        )
        changes = Counter([*parameters, *changed_in(body)])
        self.lines: dict[str, list[int]] = defaultdict(list)
        for node in (node for statement in body for node in ast.walk(statement)):
            if isinstance(node, ast.Name):
                self.lines[node.id].append(node.lineno)
        self.changing = {name for name, count in changes.items() if count > 1}
        # After a loop's last pass, a step that the pass skipped has no answer, but a variable stays.
        for loop in (node for node in own_nodes(body) if isinstance(node, LOOPS)):
            self.changing |= {name for name in changed_in([loop]) if not self.only_within(name, loop, loop)}

    def only_within(self, name: str, first: ast.stmt, last: ast.stmt) -> bool:
        return all(first.lineno <= line <= (last.end_lineno or line) for line in self.lines[name])
