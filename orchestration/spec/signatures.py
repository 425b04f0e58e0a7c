"""Reads a script's main(...) as a tool, without running any of it."""

import ast
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from orchestration.errors import BadInput

from .language import parse_python

JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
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
    tree = parse_python(code, "exec")
    assert isinstance(tree, ast.Module)
    # Of two, Python keeps the last.
    mains = [item for item in tree.body if isinstance(item, ast.FunctionDef) and item.name == "main"]
    if not mains:
        raise BadInput("The code needs a function that starts “def main(”.")
    main = mains[-1]
    positional = main.args.args
    if main.args.posonlyargs and len(main.args.defaults) < len(main.args.posonlyargs + positional):
        raise BadInput("main is given its values by name. Remove the “/” from its parameters.")
    has_default = [place <= len(main.args.defaults) for place in range(len(positional), 0, -1)]
    has_default += [default is not None for default in main.args.kw_defaults]
    parameters = tuple(
        Parameter(argument.arg, _schema(argument.annotation), required=not optional)
        for argument, optional in zip(positional + main.args.kwonlyargs, has_default, strict=True)
    )
    return Signature(ast.get_docstring(main) or "", parameters)


def _schema(annotation: ast.expr | None) -> dict[str, Any]:
    match annotation:
        case ast.Constant(value=None):
            return {"type": "null"}
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return {"anyOf": [_schema(left), _schema(right)]}
        case ast.Subscript(value=generic, slice=ast.Tuple(elts=arguments)):
            return _schema_of(generic, arguments)
        case ast.Subscript(value=generic, slice=argument):
            return _schema_of(generic, [argument])
    return _schema_of(annotation, [])


def _schema_of(named: ast.expr | None, arguments: list[ast.expr]) -> dict[str, Any]:
    name = named.attr if isinstance(named, ast.Attribute) else getattr(named, "id", "")
    match name, arguments:
        case "list" | "List" | "Sequence", _:
            return {"type": "array", "items": _schema(arguments[0]) if arguments else {}}
        case "dict" | "Dict" | "Mapping", _:
            return {"type": "object"}
        case "Optional", [inner]:
            return {"anyOf": [_schema(inner), {"type": "null"}]}
        case "Union", [_, *_]:
            return {"anyOf": [_schema(option) for option in arguments]}
        case "Annotated", [inner, *_]:
            return _schema(inner)
        case "Literal", [_, *_]:
            with suppress(ValueError, TypeError):
                options = [ast.literal_eval(option) for option in arguments]
                return {"enum": json.loads(json.dumps(options, allow_nan=False))}
    return {"type": JSON_TYPES.get(name, "string")}
