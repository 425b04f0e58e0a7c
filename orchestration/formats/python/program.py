"""Follows a program's assignments, lists, text and helper functions on paper. None of it is executed."""

import ast
from collections import ChainMap
from collections.abc import Sequence
from textwrap import dedent
from typing import Any

from orchestration.errors import BadInput
from orchestration.spec.language import parse_python

from ..reading import BadFile
from .expressions import Expressions, is_known
from .values import Class, Function, Imported, Made, Member, Scope, Unknown

MAX_CALL_DEPTH = 8
MAX_SOURCE_CHARACTERS = 2_000_000
NO_RETURN = object()


class Program(Expressions):
    def __init__(self, text: str) -> None:
        super().__init__()
        if len(text) > MAX_SOURCE_CHARACTERS:
            raise BadFile(f"A Python file can have at most {MAX_SOURCE_CHARACTERS:,} characters.")
        try:
            tree = parse_python(dedent(text) if text.lstrip("\n").startswith(" ") else text, "exec")
        except BadInput as error:
            reason = error.__context__
            if isinstance(reason, SyntaxError):
                raise BadFile(
                    f"This is not valid Python: {reason.msg}" + "." * (reason.msg[-1] != "?"), reason.lineno
                ) from None
            raise
        assert isinstance(tree, ast.Module)
        self.packages: set[str] = set()
        self.entered: list[ast.AST] = []
        self.top = Scope(ChainMap({"__name__": "__main__"}), tree.body)
        self.follow(tree.body, self.top)

    def find(self, *kinds: str) -> list[Made]:
        return [made for made in self.made if made.kind in kinds]

    def follow_unused_functions(self) -> None:
        """For a team that is built in a function which the file itself never calls."""
        for value in list(self.top.names.values()):
            if isinstance(value, Function):
                self.call_function(value, [], {}, value.definition.lineno)

    def follow(self, statements: Sequence[ast.stmt], scope: Scope) -> Any:
        """Gives the value that the statements return, or NO_RETURN."""
        for statement in statements:
            self.spend(1, statement.lineno)
            if (returned := self._statement(statement, scope)) is not NO_RETURN:
                return returned
        return NO_RETURN

    def _statement(self, statement: ast.stmt, scope: Scope) -> Any:
        match statement:
            case ast.Import() | ast.ImportFrom():
                self._import(statement, scope)
            case ast.Assign(targets, value):
                result = self.value(value, scope)
                for target in targets:
                    self.assign(target, result, scope)
            case ast.AnnAssign(target, value=ast.expr() as value):
                self.assign(target, self.value(value, scope), scope)
            case ast.AugAssign(target, operator, value):
                self.assign(
                    target,
                    self.value(ast.copy_location(ast.BinOp(target, operator, value), statement), scope),
                    scope,
                )
            case ast.Expr(value):
                self.value(value, scope)
            case ast.Return(value):
                return self.value(value, scope) if value else None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(statement, scope)
            case ast.ClassDef(name, bases, body=body):
                inside = Scope(scope.names.new_child(), body)
                self.follow(body, inside)
                members = dict(inside.names.maps[0])
                for member in members.values():
                    if isinstance(member, Function):
                        member.scope = scope
                scope.names[name] = Class(
                    name, [self.value(base, scope) for base in bases], members, statement.lineno
                )
            case ast.With(body=body) | ast.AsyncWith(body=body):
                for item in statement.items:
                    result = self.value(item.context_expr, scope)
                    if item.optional_vars:
                        self.assign(item.optional_vars, result, scope)
                return self.follow(body, scope)
            case ast.Try():
                return self.follow([*statement.body, *statement.orelse, *statement.finalbody], scope)
            case ast.If(test, body, orelse):
                if is_known(condition := self.value(test, scope)):
                    return self.follow(body if condition else orelse, scope)
                return self._in_doubt(statement, scope, body, orelse)
            case ast.For(target, source, body) | ast.AsyncFor(target, source, body):
                items = self.value(source, scope)
                jumps = any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(statement))
                if jumps or not isinstance(items, list | tuple | dict):
                    self.assign(target, Unknown(statement.lineno), scope)
                    return self._in_doubt(statement, scope, body)
                for item in list(items):
                    self.assign(target, item, scope)
                    if (returned := self.follow(body, scope)) is not NO_RETURN:
                        return returned
            case ast.While(body=body):
                return self._in_doubt(statement, scope, body)
            case ast.Match(cases=cases):
                return self._in_doubt(statement, scope, *(case.body for case in cases))
        return NO_RETURN

    def _in_doubt(self, statement: ast.stmt, scope: Scope, *blocks: Sequence[ast.stmt]) -> Any:
        """Reads blocks that may run any number of times. Plain values that they set become unknown."""
        before, changes = dict(scope.names.maps[0]), self.changes
        returns = [self.follow(block, scope) for block in blocks]
        for name, value in scope.names.maps[0].items():
            if value is not before.get(name) and isinstance(value, str | int | float):
                scope.names[name] = Unknown(statement.lineno)
        if self.changes > changes:
            self.doubtful_lines.append(statement.lineno)
        answers = [returned for returned in returns if returned is not NO_RETURN and returned is not None]
        return Unknown(statement.lineno) if answers else NO_RETURN

    def _import(self, statement: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                path, written = alias.name if alias.asname else alias.name.split(".")[0], ast.Import([alias])
            else:
                path = f"{statement.module or ''}.{alias.name}"
                written = ast.ImportFrom(statement.module, [alias], statement.level)  # type: ignore[assignment]
            self.packages.add(path.split(".")[0])
            scope.names[alias.asname or alias.name.split(".")[0]] = Imported(path, ast.unparse(written))

    def _define(self, definition: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
        scope.names[definition.name] = function = Function(definition, scope)
        for decorator in definition.decorator_list:
            value = self.value(decorator, scope)
            made = self.call(value, [], {}, decorator.lineno, scope) if isinstance(value, Member) else value
            if isinstance(made, Made):
                made.decorates = function

    def call_function(
        self, function: Function, arguments: list[Any], keywords: dict[str, Any], line: int
    ) -> Any:
        definition = function.definition
        if definition in self.entered or len(self.entered) >= MAX_CALL_DEPTH:
            return Unknown(line)
        scope = self.scope_of(function, arguments, keywords)
        self.entered.append(definition)
        returned = self.follow(definition.body, scope)
        self.entered.pop()
        return None if returned is NO_RETURN else returned

    def scope_of(self, function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Scope:
        definition, parameters = function.definition, function.definition.args
        names = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
        given: dict[str, Any] = {name: Unknown(definition.lineno) for name in names}
        given |= {
            name: self.value(default, function.scope) for name, default in defaults_of(definition).items()
        }
        given |= (
            dict(zip(names, [function.instance] * bool(function.instance) + arguments, strict=False))
            | keywords
        )
        if parameters.kwarg:
            own = {*names, *(parameter.arg for parameter in parameters.kwonlyargs)}
            given[parameters.kwarg.arg] = {name: value for name, value in keywords.items() if name not in own}
        return Scope(function.scope.names.new_child(given), definition.body, definition)


def defaults_of(definition: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[str, ast.expr]:
    parameters = definition.args
    positional = zip(
        reversed(parameters.posonlyargs + parameters.args), reversed(parameters.defaults), strict=False
    )
    pairs = [*positional, *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)]
    return {parameter.arg: default for parameter, default in pairs if default}
