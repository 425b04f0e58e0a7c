"""Puts a choreo-mini expression in terms of steps' answers and the run's variables."""

import ast
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from ..draft import Slot
from ..reading import BadFile
from .frames import Frame
from .scripts import free_names
from .values import Function, Imported, Made

if TYPE_CHECKING:
    from .sends import Sends


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load())


class Rewriter(ast.NodeTransformer):
    """Each send that it meets becomes a step, in the order in which Python would reach it."""

    def __init__(self, flow: "Sends", frame: Frame) -> None:
        self.flow, self.frame = flow, frame
        self.own: set[str] = set()

    def visit_Await(self, node: ast.Await) -> Any:
        return self.visit(node.value)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(self.flow.local(node.arg)) if node.arg in self.own else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        frame = self.frame
        if node.id in self.own:
            return ast.Name(self.flow.local(node.id), node.ctx)
        if node.id in frame.meanings:
            meaning = frame.meanings[node.id]
            self.flow.reading.program.spend(sum(1 for _ in ast.walk(meaning)), node.lineno)
            return deepcopy(meaning)
        if node.id in frame.variables or node.id in frame.changing or not isinstance(node.ctx, ast.Load):
            return ast.Name(self.flow.variable(frame, node.id), node.ctx)
        return self.outside(node, node.id)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        written = ast.unparse(node)
        if isinstance(node.value, ast.Name) and self.flow.static(node.value, self.frame) is self.flow.team:
            if written in self.flow.attributes or written in self.frame.changing:
                return ast.Name(self.flow.attribute(written, self.flow.static(node, self.frame)), node.ctx)
            return self.outside(node, node.attr)
        # A send gives a message, and a step gives that message's content.
        return self.visit(node.value) if node.attr == "content" else self.generic_visit(node)

    def outside(self, node: ast.expr, wanted: str) -> ast.expr:
        """A constant or helper from outside the function, under a name that no step has."""
        value = self.flow.static(node, self.frame)
        if isinstance(value, str | int | float):
            return ast.Constant(value)
        if isinstance(value, Imported) or not isinstance(value, Function | list | tuple | dict):
            return node
        return name(self.flow.helper(value, wanted))

    def visit_Call(self, node: ast.Call) -> Any:
        flow, frame = self.flow, self.frame
        if sent := flow.send_in(node, frame):
            return name(flow.send(*sent, frame, node.lineno))
        if isinstance(node.func, ast.Name) and node.func.id == "input":
            return name(flow.ask(node, frame))
        if helper := flow.sending_helper(node, frame):
            return flow.inline(helper, node, frame)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "execute":
            service = flow.static(node.func.value, frame)
            if isinstance(service, Made) and isinstance(function := service.get("service_fn", 2), Function):
                called = name(flow.helper(function, str(service.get("name", 1))))
                return ast.Call(
                    called,
                    [self.visit(one) for one in node.args[1:]],
                    [self.visit(one) for one in node.keywords],
                )
        return self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        self.refuse_sends(node.values[1:])
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        self.refuse_sends([node.body, node.orelse])
        return self.generic_visit(node)

    def with_own_names(self, node: ast.expr) -> Any:
        self.refuse_sends([node])
        outer = self.own
        self.own = (
            outer | {one.id for one in ast.walk(node) if isinstance(one, ast.Name)} - free_names(node).keys()
        )
        self.generic_visit(node)
        self.own = outer
        return node

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_Lambda = with_own_names

    def refuse_sends(self, nodes: list[ast.expr]) -> None:
        for node in nodes:
            if self.flow.has_steps(node, self.frame):
                raise Unreadable(
                    "A send inside this expression may run never or often. Write it as an if or a for.",
                    node.lineno,
                )


class Unreadable(BadFile):
    """A statement that cannot become steps. It is reported, and the rest is still imported."""


class InScript(ast.NodeTransformer):
    """A script reads and writes variables through its `variables` argument."""

    def __init__(self, variables: set[str]) -> None:
        self.variables = variables

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return (
            ast.Subscript(name("variables"), ast.Constant(node.id), node.ctx)
            if node.id in self.variables
            else node
        )


def as_pieces(node: ast.expr, names: set[str]) -> list[str | Slot] | None:
    """Text that only joins words and known names, as the pieces of a template."""
    match node:
        case ast.Constant(str() | int() as text):
            return [str(text)]
        case ast.Name(identifier) | ast.Call(ast.Name("str"), [ast.Name(identifier)]) if identifier in names:
            return [Slot(identifier)]
        case ast.FormattedValue(inner, -1, None):
            return as_pieces(inner, names)
        case ast.JoinedStr(parts):
            found = [as_pieces(part, names) for part in parts]
        case ast.BinOp(left, ast.Add(), right) if any(
            isinstance(one, ast.Constant) and isinstance(one.value, str) for one in ast.walk(node)
        ):
            found = [as_pieces(left, names), as_pieces(right, names)]
        case _:
            return None
    return None if None in found else [piece for pieces in found for piece in pieces or ()]
