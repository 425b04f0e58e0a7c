"""Lifts a function out of a program as a script for the sandbox, with the helpers and values that it uses."""

import ast
import builtins
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from .expressions import new_function
from .reading import Reading
from .values import Function, Imported, Scope

SANDBOX_MODULES = ("json", "re", "math", "datetime", "random", "typing")
NOT_IN_THE_SANDBOX = {"open", "input", "eval", "exec", "__import__"}


def free_names(tree: ast.AST) -> dict[str, int]:
    """The names that a piece of code reads and never sets, with their lines. Annotations do not count."""
    nodes = list(_without_annotations(tree))
    own = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {
        node.name
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name
    }
    own |= {(node.asname or node.name).split(".")[0] for node in nodes if isinstance(node, ast.alias)}
    return {
        node.id: getattr(node, "lineno", 0)
        for node in nodes
        if isinstance(node, ast.Name) and node.id not in own
    }


def _without_annotations(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    hints = (getattr(node, "annotation", None), getattr(node, "returns", None))
    for child in ast.iter_child_nodes(node):
        if not any(child is hint for hint in hints):
            yield from _without_annotations(child)


class _Synchronous(ast.NodeTransformer):
    def visit_Await(self, node: ast.Await) -> Any:
        return self.visit(node.value)


def copy_of(function: Function, name: str) -> ast.FunctionDef:
    """The function under a new name, without decorators, `async` or `self`."""
    definition = _Synchronous().visit(deepcopy(function.definition))
    if function.instance:
        del definition.args.args[:1]
    copy = new_function(name, definition.args, definition.body)
    copy.returns = definition.returns
    return copy


def script(reading: Reading, main: ast.FunctionDef, scope: Scope, known: dict[str, Any] | None = None) -> str:
    """The code of `main`, after all that it needs. What cannot come along is reported by line."""
    imports: list[str] = []
    constants: list[str] = []
    functions = [(main, scope)]
    seen = {"main"}
    for definition, home in functions:
        for name, line in free_names(definition).items():
            if name in seen:
                continue
            seen.add(name)
            value = (known or {}).get(name, home.names.get(name, builtins))
            if isinstance(value, Function):
                functions.append((copy_of(value, name), value.scope))
            elif isinstance(value, Imported) and value.path.split(".")[0] in SANDBOX_MODULES:
                imports.append(value.statement)
            elif reading.obstacle_in(value) is None:
                constants.append(f"{name} = {value!r}")
            elif value is not builtins or not hasattr(builtins, name) or name in NOT_IN_THE_SANDBOX:
                reading.draft.note(
                    f"This code uses “{name}”, which the sandbox does not have. Rewrite that part.", line
                )
        for node in ast.walk(definition):
            if isinstance(node, ast.Global | ast.Nonlocal):
                reading.draft.note(
                    "A script forgets its globals after each call. Use a variable instead.", node.lineno
                )
    code = [ast.unparse(ast.fix_missing_locations(definition)) for definition, _ in reversed(functions)]
    return "\n\n\n".join(filter(None, ["\n".join(sorted(imports)), "\n".join(constants), *code])) + "\n"


def add_tool(
    reading: Reading, function: Function, main: ast.FunctionDef | None = None, name: str = "", **fields: Any
) -> str:
    """One script node for a function, however many agents have it."""
    if function.definition not in reading.tools:
        name = name or function.definition.name
        code = script(reading, main or copy_of(function, "main"), function.scope)
        reading.tools[function.definition] = reading.draft.add(
            name, kind="python", name=name, code=code, **fields
        )
    return reading.tools[function.definition]
