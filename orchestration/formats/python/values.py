"""What the names in a program stand for, as far as that can be told without running it."""

import ast
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..draft import Slot

Definition = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(eq=False)
class Scope:
    names: ChainMap[str, Any]
    body: Sequence[ast.stmt]
    definition: Definition | None = None


@dataclass(frozen=True)
class Unknown:
    """A value that only running the program would give."""

    line: int


@dataclass(frozen=True)
class Imported:
    path: str
    statement: str = ""


@dataclass(eq=False)
class Function:
    definition: Definition
    scope: Scope
    instance: "Made | None" = None


@dataclass(eq=False)
class Class:
    name: str
    bases: list[Any]
    members: dict[str, Any]
    line: int

    def member(self, name: str) -> Any:
        inherited = (base.member(name) for base in self.bases if isinstance(base, Class))
        return self.members[name] if name in self.members else next(filter(None, inherited), None)


@dataclass(eq=False)
class Made:
    """A call of something from outside the program, such as Agent(...), which is noted and not made."""

    kind: str
    package: str
    arguments: list[Any]
    keywords: dict[str, Any]
    line: int
    scope: Scope
    owner: Any = None
    own_class: Class | None = None
    variable: str = ""
    decorates: Function | None = None
    used: set[str] = field(default_factory=set)

    def get(self, name: str, place: int | None = None) -> Any:
        """An argument, by keyword or by position. Those never asked for are reported as left out."""
        self.used.add(name)
        if name in self.keywords:
            return self.keywords[name]
        return self.arguments[place] if place is not None and place < len(self.arguments) else None


@dataclass(frozen=True)
class Member:
    """An attribute that the program never set, such as a library's method."""

    owner: Any
    name: str
    line: int


@dataclass(frozen=True)
class Text:
    """Text with places that the run fills in."""

    pieces: tuple[str | Slot, ...]


@dataclass
class RunVariables:
    """Stands for the run's variables, and keeps the names and defaults that are read from them."""

    read: dict[str, Any] = field(default_factory=dict)
