"""Reads a script's main(...) as a tool, without running any of it."""

import ast
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from orchestration.errors import BadInput

from .language import parse_python

JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
VARIABLES = "variables"


@dataclass(frozen=True)
class Parameter:
    name: str
    schema: dict[str, Any]
    required: bool


@dataclass(frozen=True)
class Signature:
    description: str
    parameters: tuple[Parameter, ...]

    def tool_schema(self) -> dict[str, Any]:
        """What a model fills in. The run's variables are passed to the script, never shown to the model."""
        offered = [parameter for parameter in self.parameters if parameter.name != VARIABLES]
        return {
            "type": "object",
            "properties": {parameter.name: parameter.schema for parameter in offered},
            "required": [parameter.name for parameter in offered if parameter.required],
            "additionalProperties": False,
        }


@lru_cache(maxsize=512)
def read_main(code: str) -> Signature:
    functions = [item for item in ast.walk(parse_python(code, "exec")) if isinstance(item, ast.FunctionDef)]
    main = next(
        (function for function in functions if function.name == "main" and function.col_offset == 0), None
    )
    if main is None:
        raise BadInput("The code needs a function that starts “def main(”.")
    positional = main.args.args
    has_default = [False] * (len(positional) - len(main.args.defaults)) + [True] * len(main.args.defaults)
    has_default += [default is not None for default in main.args.kw_defaults]
    parameters = tuple(
        Parameter(argument.arg, _schema(argument.annotation), required=not optional)
        for argument, optional in zip(positional + main.args.kwonlyargs, has_default, strict=False)
    )
    return Signature(ast.get_docstring(main) or "", parameters)


def _schema(annotation: ast.expr | None) -> dict[str, Any]:
    match annotation:
        case ast.Name(id="list"):
            return {"type": "array", "items": {}}
        case ast.Name(id=name) if name in JSON_TYPES:
            return {"type": JSON_TYPES[name]}
        case ast.Constant(value=None):
            return {"type": "null"}
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return {"anyOf": [_schema(left), _schema(right)]}
        case ast.Subscript(value=ast.Name(id="Optional"), slice=inner):
            return {"anyOf": [_schema(inner), {"type": "null"}]}
        case ast.Subscript(value=ast.Name(id="list" | "List"), slice=inner):
            return {"type": "array", "items": _schema(inner)}
        case ast.Subscript(value=ast.Name(id="dict" | "Dict")):
            return {"type": "object"}
        case ast.Subscript(value=ast.Name(id="Literal"), slice=options):
            return {"enum": [item.value for item in ast.walk(options) if isinstance(item, ast.Constant)]}
    return {"type": "string"}
