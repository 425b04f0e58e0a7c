"""The expressions that can be worked out on paper. Anything else is `Unknown`, with its line."""

import ast
import operator
import re
from abc import ABC, abstractmethod
from inspect import cleandoc
from textwrap import dedent
from typing import Any

from ..draft import Slot
from ..reading import MAX_FILE_BYTES, MAX_VALUES, BadFile
from .values import Class, Function, Imported, Made, Member, RunVariables, Scope, Text, Unknown

PLAIN = (str, int, float, type(None))
COMPARISONS: dict[type, Any] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
TEXT_METHODS = ("strip", "lstrip", "rstrip", "lower", "upper", "title", "capitalize")
TEXT_FUNCTIONS = {"textwrap.dedent": dedent, "inspect.cleandoc": cleandoc}


def is_known(value: Any) -> bool:
    return isinstance(value, (*PLAIN, list, tuple, dict, Function))


class Expressions(ABC):
    def __init__(self) -> None:
        self.made: list[Made] = []
        # Counts objects built and changed, to tell whether a block that may not run matters.
        self.changes = 0
        self.doubtful_lines: list[int] = []
        self._effort = 0.0

    @abstractmethod
    def call_function(
        self, function: Function, arguments: list[Any], keywords: dict[str, Any], line: int
    ) -> Any: ...

    def spend(self, effort: float, line: int | None) -> None:
        self._effort += effort
        if self._effort > MAX_VALUES:
            raise BadFile(f"Written out, this program is past the limit of {MAX_VALUES:,} values.", line)

    def value(self, node: ast.expr, scope: Scope) -> Any:
        line = node.lineno
        self.spend(1, line)
        match node:
            case ast.Constant(int(number)) if number > 10**100:
                pass
            case ast.Constant(value) if isinstance(value, PLAIN):
                return value
            case ast.Name(name):
                return scope.names.get(name, Imported(f".{name}"))
            case ast.Await(inner):
                return self.value(inner, scope)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                values = self._spread(items, scope)
                return tuple(values) if isinstance(node, ast.Tuple) else values
            case ast.Dict(keys, values):
                return self._entries([key and self.value(key, scope) for key in keys], values, scope)
            case ast.JoinedStr(parts):
                return self._joined([self.value(part, scope) for part in parts], line)
            case ast.FormattedValue(inner, -1, None):
                return self.value(inner, scope)
            case ast.BinOp(left, ast.Add(), right):
                return self._sum(self.value(left, scope), self.value(right, scope), line)
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                if isinstance(number := self.value(operand, scope), int | float):
                    return -number if isinstance(sign, ast.USub) else not number
            case ast.Compare(left, [comparison], [right]) if type(comparison) in COMPARISONS:
                sides = self.value(left, scope), self.value(right, scope)
                if all(isinstance(side, PLAIN) for side in sides):
                    return COMPARISONS[type(comparison)](*sides)
            case ast.BoolOp(ast.Or(), [first, second]):
                if is_known(choice := self.value(first, scope)) or isinstance(choice, Made):
                    return choice or self.value(second, scope)
            case ast.IfExp(test, yes, no):
                if is_known(condition := self.value(test, scope)):
                    return self.value(yes if condition else no, scope)
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner, scope), name, line)
            case ast.Subscript(owner, key):
                return self._item(self.value(owner, scope), self.value(key, scope), Unknown(line))
            case ast.Lambda(parameters, body):
                returns = ast.copy_location(ast.Return(body), node)
                return Function(ast.copy_location(new_function("helper", parameters, [returns]), node), scope)
            case ast.ListComp(element, [ast.comprehension(target, source, [])]):
                if isinstance(items := self.value(source, scope), list | tuple | dict):
                    inside = Scope(scope.names.new_child(), scope.body, scope.definition)
                    return [
                        self.assign(target, item, inside) or self.value(element, inside)
                        for item in list(items)
                    ]
            case ast.Call(callee, arguments, keywords):
                function, given = self.value(callee, scope), self._spread(arguments, scope)
                named = self._entries(
                    [keyword.arg for keyword in keywords], [keyword.value for keyword in keywords], scope
                )
                return self.call(function, given, named, line, scope)
        return Unknown(line)

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> Any:
        match target:
            case ast.Name(name):
                scope.names[name] = value
                if isinstance(value, Made):
                    value.variable = value.variable or name
            case ast.Tuple(targets) | ast.List(targets):
                fits = isinstance(value, list | tuple) and len(value) == len(targets)
                for place, inner in enumerate(targets):
                    self.assign(inner, value[place] if fits else Unknown(target.lineno), scope)
            case ast.Attribute(owner, name) if isinstance(made := self.value(owner, scope), Made):
                made.keywords[name] = value
                self.changes += 1
            case ast.Subscript(owner, key) if isinstance(entries := self.value(owner, scope), dict):
                if isinstance(name := self.value(key, scope), str):
                    entries[name] = value

    def call(
        self, callee: Any, arguments: list[Any], keywords: dict[str, Any], line: int, scope: Scope
    ) -> Any:
        match callee:
            case Function(instance=None) | Function(definition=ast.FunctionDef(name="__init__")):
                return self.call_function(callee, arguments, keywords, line)
            case Function(definition, instance=instance):
                made = Made(definition.name, "", arguments, keywords, line, scope, instance)
            case Class():
                made = Made(callee.name, "", [], {}, line, scope, own_class=callee)
                if isinstance(start := callee.member("__init__"), Function):
                    self.call_function(
                        Function(start.definition, start.scope, made), arguments, keywords, line
                    )
                else:
                    made.arguments, made.keywords = arguments, keywords
            case Imported(path) if path in TEXT_FUNCTIONS and [type(one) for one in arguments] == [str]:
                return TEXT_FUNCTIONS[path](arguments[0])
            case Imported(".dict") if not arguments:
                return keywords
            case Imported(path):
                made = Made(path.rpartition(".")[2], path.partition(".")[0], arguments, keywords, line, scope)
                self.changes += made.kind.endswith(("Agent", "Actor", "Job", "Node"))
            case Member(Made(kind="super"), name) if inherited := _inherited(name, scope):
                return self.call_function(inherited, arguments, keywords, line)
            case Member(owner, name) if isinstance(owner, str | list | dict | RunVariables):
                return self._method(owner, name, arguments, keywords, line)
            case Member(owner, name):
                made = Made(name, "", arguments, keywords, line, scope, owner)
            case _:
                return Unknown(line)
        self.made.append(made)
        return made

    def _method(
        self, owner: Any, name: str, arguments: list[Any], keywords: dict[str, Any], line: int
    ) -> Any:
        match owner, name, arguments:
            case list(), "append", [item]:
                self.changes += isinstance(item, Made | Function)
                return owner.append(item)
            case list(), "extend", [items]:
                self.changes += 1
                self.spend(len(items) if isinstance(items, list | tuple) else 0, line)
                return owner.extend(items if isinstance(items, list | tuple) else [Unknown(line)])
            case dict() | RunVariables(), "get", [key, *default]:
                return self._item(owner, key, next(iter(default), None))
            case dict(), "items" | "values" | "keys", []:
                self.spend(len(owner), line)
                return list(getattr(owner, name)())
            case str(), _, [] if name in TEXT_METHODS:
                self.spend(len(owner) * MAX_VALUES / MAX_FILE_BYTES, line)
                return getattr(owner, name)()
            case str(), "join", [list() | tuple() as items]:
                return self._joined([piece for item in items for piece in (owner, item)][1:], line)
            case str(), "format", []:
                pieces = enumerate(re.split(r"(\{\{|\}\}|\{[^{}]*\})", owner))
                fills = {"{{": "{", "}}": "}"} | {f"{{{key}}}": value for key, value in keywords.items()}
                return self._joined(
                    [fills.get(piece, Unknown(line)) if place % 2 else piece for place, piece in pieces], line
                )
        return Unknown(line)

    def _attribute(self, owner: Any, name: str, line: int) -> Any:
        match owner:
            case Imported(path):
                return Imported(f"{path}.{name}")
            case Made() if name in owner.keywords:
                return owner.keywords[name]
            case Made(kind="Agent") if name == "functions":
                return owner.keywords.setdefault(name, [])
            case Made(own_class=Class() as own) | (Class() as own) if (
                member := own.member(name)
            ) is not None:
                if not (isinstance(member, Function) and isinstance(owner, Made)):
                    return member
                static = any(ast.unparse(one) == "staticmethod" for one in member.definition.decorator_list)
                return member if static else Function(member.definition, member.scope, owner)
        return Member(owner, name, line)

    def _item(self, owner: Any, key: Any, missing: Any) -> Any:
        if isinstance(owner, RunVariables) and isinstance(key, str) and key.isidentifier():
            owner.read.setdefault(key, missing if isinstance(missing, str | int | float) else "")
            return Text((Slot(key),))
        if isinstance(owner, dict) and isinstance(key, str):
            return owner.get(key, missing)
        if isinstance(owner, list | tuple) and isinstance(key, int) and -len(owner) <= key < len(owner):
            return owner[key]
        return missing if isinstance(missing, Unknown) else Unknown(0)

    def _spread(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.value(node, scope))
            elif isinstance(items := self.value(node.value, scope), list | tuple):
                self.spend(len(items), node.lineno)
                values += items
            else:
                values.append(Unknown(node.lineno))
        return values

    def _entries(self, keys: list[Any], nodes: list[ast.expr], scope: Scope) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, node in zip(keys, nodes, strict=True):
            value = self.value(node, scope)
            if key is None and isinstance(value, dict):
                self.spend(len(value), node.lineno)
                entries |= value
            elif isinstance(key, str):
                if key in entries:
                    raise BadFile(f"“{key}” is given twice. Rename or remove one.", node.lineno)
                entries[key] = value
            else:
                entries["**"] = Unknown(node.lineno)
        return entries

    def _sum(self, left: Any, right: Any, line: int) -> Any:
        if isinstance(left, list) and isinstance(right, list):
            self.spend(len(left) + len(right), line)
            return left + right
        if isinstance(left, list) or isinstance(right, list):
            return [*(left if isinstance(left, list) else right), Unknown(line)]
        both_text = isinstance(left, str | Text) and isinstance(right, str | Text)
        return self._joined([left, right], line) if both_text else Unknown(line)

    def _joined(self, values: list[Any], line: int) -> Any:
        if not all(isinstance(value, (*PLAIN, Text)) for value in values):
            return Unknown(line)
        pieces = [
            piece for value in values for piece in (value.pieces if isinstance(value, Text) else [str(value)])
        ]
        self.spend(len(pieces) + sum(map(len, pieces)) * MAX_VALUES / MAX_FILE_BYTES, line)
        texts = [piece for piece in pieces if isinstance(piece, str)]
        return "".join(texts) if len(texts) == len(pieces) else Text(tuple(pieces))


def _inherited(name: str, scope: Scope) -> Function | None:
    """What super().name is inside a method, if the program's own classes define it."""
    instance = scope.names.get("self")
    own = instance.own_class if isinstance(instance, Made) else None
    passed = False
    while own:
        method = own.members.get(name)
        if passed and isinstance(method, Function):
            return Function(method.definition, method.scope, instance)
        passed = passed or getattr(method, "definition", None) is scope.definition
        own = next((base for base in own.bases if isinstance(base, Class)), None)
    return None


def new_function(name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    function = ast.parse("def function(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.name, function.args, function.body = name, parameters, body
    return function
