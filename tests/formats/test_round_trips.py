"""Workflows generated from the spec's own annotations, so that a new field is covered as it is added."""

import subprocess
import sys
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import JsonValue

from orchestration.formats import yaml_file
from orchestration.formats.export import export
from orchestration.formats.python import reader, writer
from orchestration.spec import NODE_TYPES, Agent, Part, Then, WorkflowSpec

AWKWARD = [
    "no", "NO", "on", "true", "null", "~", "007", "1.10", "1e3", "0x1F", "1:30", "2027-01-02", "<<",
    "=", "-", "a: b", "a #b", "{{ input }}", '{"mood": "calm"} {', "D:\\", 'say "hi"', "it's", '"""', "'''",
    "Продажи", "注文 🙂", " x ",
    "a, b", "why?", "nodes", "*x", "&x", "!x", "---", "\u2028", "\x85", "\xa0",
    "word " * 40, "word " * 14, "x" * 150,
]  # fmt: skip
names = st.sampled_from(AWKWARD)
pieces = st.sampled_from([*AWKWARD, "\n", "\n", "\n\n", "\t", "  ", "\r\n", "\0", "plain line\n"])
texts = st.one_of(names, st.lists(pieces, max_size=6).map("".join), st.text(max_size=8))
numbers = st.floats(allow_nan=False, allow_infinity=False)
anything = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), numbers, texts),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
SIMPLE = {
    str: texts,
    bool: st.booleans(),
    int: st.just(1),
    float: st.sampled_from([1.0, 0.25, 1e-7]),
    NoneType: st.none(),
}


def values(annotation):
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is JsonValue:
        return anything
    if origin is Annotated:
        return values(arguments[0])
    if origin is Literal:
        return st.sampled_from(arguments)
    if origin in (Union, UnionType):
        return st.one_of(map(values, arguments))
    if origin is list:
        return st.lists(values(arguments[0]), max_size=2)
    if origin is tuple:
        return st.tuples(*map(values, arguments))
    if origin is dict:
        return st.dictionaries(names, values(arguments[1]), max_size=2)
    return parts(annotation) if issubclass(annotation, Part) else SIMPLE[annotation]


@st.composite
def parts(draw, part):
    fields, hints = part.model_fields, get_type_hints(part)
    chosen = draw(st.lists(st.sampled_from(list(fields)), max_size=5, unique=True))
    given = {name: draw(st.just(2) if name == "window" else values(hints[name])) for name in chosen}
    return part(**given | {name: draw(names) for name, field in fields.items() if field.is_required()})


nodes = st.dictionaries(names, st.one_of(map(parts, NODE_TYPES.values())), min_size=1, max_size=3)
workflows = st.builds(
    lambda workflow, nodes: workflow.model_copy(update={"nodes": nodes}), parts(WorkflowSpec), nodes
)
seeded = settings(
    max_examples=100, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


@seeded
@given(workflows)
def test_yaml_and_python_read_back_the_same_in_the_same_order(workflow):
    text, program = yaml_file.dump(workflow), writer.dump(workflow)
    for again, notes in (yaml_file.parse(text), reader.parse(program)):
        assert (again, notes) == (workflow, [])
        assert (yaml_file.dump(again), writer.dump(again)) == (text, program)
    assert yaml.load(text, yaml.CSafeLoader) == workflow.to_data(), "A YAML 1.1 reader must agree."

    built = {"__name__": "exported"}
    exec(program, built)
    assert built["workflow"].to_data() == workflow.to_data()


def awkward_workflow():
    text = "\n".join(AWKWARD)
    agents = {
        name: Agent(name=name, description="word " * 14, task=text, then=[Then(to="no", if_=name)])
        for name in AWKWARD[:-3]
    }
    return WorkflowSpec(nodes=agents, files={"a.py": 'def main():\n    """Says so."""\n    return 1\n'})


@pytest.mark.parametrize("command", [["check", "--select=E,F,W,I,B,UP"], ["format", "--diff"]])
def test_exported_python_is_ruff_clean(command):
    program = export(awkward_workflow(), "python").content
    ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", "-"]
    result = subprocess.run(ruff, input=program, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()
