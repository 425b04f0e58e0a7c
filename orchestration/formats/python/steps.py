"""Adds steps one after another, keeping track of the arrows that still need somewhere to go."""

import ast
from typing import Any

from ..draft import Slot, template
from .expressions import new_function
from .frames import Exit
from .reading import Reading
from .rewriting import InScript, as_pieces, name
from .scripts import free_names, script
from .values import Scope

IN_CONDITIONS = {
    "json",
    "re",
    "math",
    "len",
    "str",
    "int",
    "float",
    "bool",
    "any",
    "all",
    "min",
    "max",
    "sum",
    "abs",
}


class Steps:
    """Expressions given to these methods have been through `Rewriter`."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.draft = reading, reading.draft
        self.open: list[Exit] = [(None, {})]
        self.answers: set[str] = {"input"}
        self.variables: dict[str, Any] = self.draft.data.setdefault("variables", {})
        self.helpers: dict[str, Any] = {}
        self.locals: dict[str, str] = {}
        self.unfinished: list[ast.stmt] = []
        self.scope: Scope = reading.program.top

    def add(self, wanted_id: str, **fields: Any) -> str:
        self.flush()
        node_id = self.draft.add(wanted_id, **fields)
        self.lead(self.open, node_id)
        self.open = [(node_id, {})]
        self.answers.add(node_id)
        return node_id

    def lead(self, exits: list[Exit], target: str, **more: Any) -> None:
        for source, settings in exits:
            if source is None:
                self.draft.data["start"] = [target]
            else:
                self.draft.link(source, target, **settings, **more)

    def take_exits(self) -> list[Exit]:
        self.flush()
        exits, self.open = self.open, []
        return exits

    def new_variable(self, wanted: str, value: Any = None) -> str:
        self.variables[variable := self.draft.new_name(wanted, "value")] = value
        return variable

    def local(self, wanted: str) -> str:
        """A name that stays inside one script, and hides no step or variable."""
        if wanted not in self.locals:
            self.locals[wanted] = self.draft.new_name(wanted, "value")
        return self.locals[wanted]

    def run(self, statement: ast.stmt) -> None:
        """Plain code. Statements in a row share one script."""
        self.unfinished.append(statement)

    def set(self, variable: str, value: ast.expr) -> None:
        if self.open == [(None, {})] and not self.unfinished and (constant := _constant(value)):
            [self.variables[variable]] = constant
        elif (step := self.just_ran(value)) and not self.draft.nodes[step].get("save_as"):
            self.draft.nodes[step]["save_as"] = variable
        else:
            self.run(ast.Assign([ast.Name(variable, ast.Store())], value, lineno=0))

    def just_ran(self, value: ast.expr) -> str | None:
        is_last = isinstance(value, ast.Name) and self.open == [(value.id, {})] and not self.unfinished
        return self.open[0][0] if is_last else None

    def flush(self) -> None:
        if self.unfinished:
            changed = [
                node.id
                for one in self.unfinished
                for node in ast.walk(one)
                if isinstance(node, ast.Name) and node.id in self.variables
            ]
            self.add_script(f"Update {changed[0]}" if changed else "Work", [])

    def compute(self, title: str, value: ast.expr) -> str:
        return self.add_script(title, [ast.Return(value)])

    def add_script(self, title: str, ending: list[ast.stmt]) -> str:
        body, self.unfinished = (
            [InScript(set(self.variables)).visit(one) for one in self.unfinished + ending],
            [],
        )
        used = free_names(ast.Module(body, []))
        parameters = [ast.arg(one) for one in used if one in self.answers or one == "variables"]
        main = new_function("main", ast.arguments([], parameters, None, [], [], None, []), body)
        return self.add(
            title, kind="python", name=title, code=script(self.reading, main, self.scope, self.helpers)
        )

    def text(self, title: str, value: ast.expr) -> str:
        pieces = as_pieces(value, self.answers | self.variables.keys())
        return template(*([Slot(self.compute(title, value))] if pieces is None else pieces))

    def decide(self, title: str, test: ast.expr) -> tuple[str, list[Exit], list[Exit]]:
        """Gives the first step of the test, and the ways out when it holds and when it does not."""
        self.flush()
        plain = free_names(test).keys() <= self.answers | self.variables.keys() | IN_CONDITIONS
        node_id = (
            self.add("check", kind="decision", name=title)
            if plain
            else self.compute(title, ast.Call(name("bool"), [test], []))
        )
        return (
            node_id,
            [(node_id, {"if": ast.unparse(test) if plain else "output", "when": "yes"})],
            [(node_id, {"otherwise": True, "when": "no"})],
        )


def _constant(node: ast.expr) -> list[Any]:
    match node:
        case ast.Constant(str() | int() | float() | None as value):
            return [value]
        case ast.List([]):
            return [[]]
        case ast.Dict([]):
            return [{}]
    return []
