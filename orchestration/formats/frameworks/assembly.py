"""Makes one file of a program's own code and the fragments that it needs.

In a fragment, a line `#: a+!b c` keeps the statement or argument after it only if the program has the
feature a without b, or has c. Of what is left, the file gets the definitions that its code refers to.
"""

import ast
import re
import symtable
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from .layout import docstring
from .program import Program
from .targets import EXTRAS

FRAGMENTS = Path(__file__).with_name("fragments")
HEAD = "import argparse\nimport asyncio\nimport os\nimport sys\nfrom typing import Any\n"
FOOT = 'if __name__ == "__main__":\n    main()\n'


class Body(NamedTuple):
    """A program's own code, which goes between two groups of fragments."""

    constants: dict[str, str]
    before: list[str]
    code: list[str]
    after: list[str]


class Definition(NamedTuple):
    source: str
    uses: frozenset[str]


class Fragment(NamedTuple):
    definitions: dict[str, Definition]
    imports: dict[str, str]  # the module that each name comes from, or "" for a module itself


def assemble(program: Program, body: Body) -> str:
    features = frozenset({*program.features, program.target.key})
    before, after = ([_fragment(name, features) for name in names] for names in (body.before, body.after))
    fragments = [_parse(HEAD), *before, *after]
    definitions = {name: entry for part in fragments for name, entry in part.definitions.items()}
    used: set[str] = set()
    pending = ["main", *(name for source in body.code for name in _names_in(source))]
    # A hook is registered by its decorator, and nothing refers to it.
    pending += [name for name, entry in definitions.items() if "_llm_call\n" in entry.source]
    pending += ["os"] if program.target.quiet else []
    while pending:
        if (name := pending.pop()) not in used:
            used.add(name)
            pending += definitions[name].uses if name in definitions else ()

    def sources(parts: list[Fragment]) -> list[str]:
        return [entry.source for part in parts for name, entry in part.definitions.items() if name in used]

    imports = {name: module for part in fragments for name, module in part.imports.items() if name in used}
    constants = "\n".join(source for name, source in body.constants.items() if name in used)
    rest = [*filter(None, [constants]), *sources(before), *body.code, *sources(after), FOOT]
    gap = "\n\n\n" if rest[0].startswith(("def ", "async ", "class ", "@")) else "\n\n"
    return "\n\n".join([_header(program, imports), *_imports(program, imports)]) + gap + "\n\n\n".join(rest)


def _header(program: Program, imports: dict[str, str]) -> str:
    modules = {(module or name).partition(".")[0] for name, module in imports.items()}
    packages = sorted([*program.target.packages, *(EXTRAS[name] for name in modules & EXTRAS.keys())])
    pins = "".join(f'#     "{package}",\n' for package in packages)
    workflow = program.top.workflow
    paragraphs = [
        f"{workflow.name.strip() or 'A workflow'}, on {program.target.label}.",
        *filter(None, [workflow.description.strip()]),
        '    uv run THIS_FILE "your request"',
        "It prints the answer, and its path on standard error. --help lists its inputs.",
        *([f"It reads {', '.join(sorted(program.environment))}."] if program.environment else []),
        "How it differs from the same workflow in Callsheet:",
        *(f"- {note}" for note in program.notes),
    ]
    metadata = f'# /// script\n# requires-python = ">=3.11,<3.14"\n# dependencies = [\n{pins}# ]\n# ///\n'
    return metadata + docstring(paragraphs)


def _imports(program: Program, imports: dict[str, str]) -> Iterator[str]:
    def is_standard(name: str) -> bool:
        return (imports[name] or name).partition(".")[0] in sys.stdlib_module_names

    if "late_annotations" in program.features:
        yield "from __future__ import annotations"
    yield _import_block({name: imports[name] for name in imports if is_standard(name)})
    if quiet := program.target.quiet:
        yield "\n".join(f'os.environ.setdefault("{name}", "{value}")' for name, value in quiet.items())
    if others := {name: imports[name] for name in imports if not is_standard(name)}:
        yield _import_block(others)


def _import_block(imports: dict[str, str]) -> str:
    by_module = defaultdict(list)
    for name in sorted(imports, key=lambda name: (not name.isupper(), name[0].islower(), name.lower())):
        by_module[imports[name]].append(name)
    lines = [f"import {name}" for name in by_module.pop("", [])]
    for module, names in sorted(by_module.items()):
        line = f"from {module} import {', '.join(names)}"
        listed = "".join(f"    {name},\n" for name in names)
        lines.append(line if len(line) <= 88 else f"from {module} import (\n{listed})")
    return "\n".join(lines)


@cache
def _text_of(name: str) -> str:
    return (FRAGMENTS / f"{name}.py.in").read_text(encoding="utf-8")


@cache
def names_taken(*fragments: str) -> frozenset[str]:
    """Every name that these fragments may define or import."""
    names = set(_parse(HEAD).imports)
    for text in map(_text_of, fragments):
        part = _parse(text)
        names |= {*part.definitions, *part.imports}
    return frozenset(names)


@lru_cache(maxsize=256)
def _fragment(name: str, features: frozenset[str]) -> Fragment:
    return _parse(_tidied(_chosen(_text_of(name).splitlines(), features)))


def _chosen(lines: list[str], features: frozenset[str]) -> list[str]:
    kept: list[str] = []
    place = 0
    while place < len(lines):
        line, place = lines[place], place + 1
        if not (marker := re.fullmatch(r" *#: (.+)", line)):
            kept.append(line)
        elif not any(_holds(option, features) for option in marker[1].split()):
            while kept[-1].lstrip().startswith("#"):
                kept.pop()
            place = _end_of_statement(lines, place)
    return kept


def _holds(option: str, features: frozenset[str]) -> bool:
    return all((word.lstrip("!") in features) != word.startswith("!") for word in option.split("+"))


def _end_of_statement(lines: list[str], start: int) -> int:
    indent = re.split(r"\S", lines[start])[0]
    while lines[start].lstrip().startswith("@"):
        start += 1
    end = start + 1
    for place in range(end, len(lines)):
        if lines[place].startswith(tuple(indent + mark for mark in " )]}")):
            end = place + 1
        elif lines[place]:
            break
    return end


def _tidied(lines: list[str]) -> str:
    """Without the blank lines that stood around what was left out."""
    return re.sub(r":\n\n+", ":\n", re.sub(r"\n{3,}", "\n\n", "\n".join(lines)))


@lru_cache(maxsize=256)
def _parse(source: str) -> Fragment:
    lines, fragment, end = source.splitlines(), Fragment({}, {}), 0
    for node in ast.parse(source).body:
        text, end = "\n".join(lines[end : node.end_lineno]).strip("\n"), node.end_lineno or 0
        match node:
            case ast.Import(names=names):
                fragment.imports.update({alias.name: "" for alias in names})
            case ast.ImportFrom(module=str(module), names=names):
                fragment.imports.update({alias.name: module for alias in names})
            case (
                ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                fragment.definitions[name] = Definition(text, frozenset(_names_in(text)))
    return fragment


def _names_in(source: str) -> Iterable[str]:
    """The names that code reads from the top of its file."""
    pending = [symtable.symtable(source, "export", "exec")]
    for table in pending:
        pending += table.get_children()
        if isinstance(table, symtable.Function):
            # Looking up each symbol would take the square of the number of inner functions.
            yield from table.get_globals()
        else:
            yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
