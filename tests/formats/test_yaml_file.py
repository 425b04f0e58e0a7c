import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from pydantic import ValidationError

from orchestration.errors import BadInput
from orchestration.formats.export import export
from orchestration.formats.load import read
from orchestration.formats.mistakes import explain
from orchestration.formats.schema import json_schema
from orchestration.formats.yaml_file import dump, parse
from orchestration.spec import Agent, Http, Python, WorkflowSpec
from tests.formats.helpers import imported, run

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "fixtures/workflows").glob("*.yaml"))
SHORT_SPELLINGS = """\
callsheet: 1
start: a
nodes:
  a: {calls: b, handoffs: [c, {to: b}], then: {to: c, if: output}, for_each: input, guardrails: medicine}
  b: {kind: python}
  c:
"""


def test_names_and_labels_stay_as_typed():
    text = (
        "nodes:\n  NO: {name: 1.10, task: 2027-01-02, then: [{to: 007, when: yes}, {to: true, when: off}]}\n"
    )
    workflow = parse(text).workflow
    node = workflow.nodes["NO"]
    assert (node.name, node.task) == ("1.10", "2027-01-02")
    assert [(arrow.to, arrow.when) for arrow in node.then] == [("007", "yes"), ("true", "off")]
    assert '  "NO":\n    name: "1.10"\n' in dump(workflow)


def test_other_fields_get_their_types():
    workflow = parse(
        "variables: {price: 1.10, zip: 01234, answer: no, sure: true, text: '5', none: ~}\n"
        "inputs: {version: {default: 1.10}, topic: }\n"
        "nodes: {a: {must_hand_off: yes, timeout: 1e2, name: }}"
    ).workflow
    assert workflow.variables == {
        "price": 1.1,
        "zip": "01234",
        "answer": "no",
        "sure": True,
        "text": "5",
        "none": None,
    }
    assert workflow.inputs["version"].default == "1.10"
    assert workflow.nodes["a"] == Agent(must_hand_off=True, timeout=100)


def test_anchors_and_merges_are_read():
    workflow = parse("nodes:\n  a: &shared {task: Go, retries: 1}\n  b: {<<: *shared, retries: 2}").workflow
    assert workflow.nodes["b"] == Agent(task="Go", retries=2)


def test_text_pasted_with_its_fence_reads_the_same():
    assert imported("```yaml\nnodes: {a: {task: Go}}\n```\n").workflow.nodes == {"a": Agent(task="Go")}


def test_a_file_saved_on_windows_reads_the_same():
    text = "# A team\n---\nnodes:\n  café:\n    task: |\n      one\n      two\n"
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    assert read({"a": saved}).workflow.nodes == {"café": Agent(task="one\ntwo\n")}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (
            "nodes:\n  reviewer: {}\n  writer: {}\n  reviewer: {}",
            4,
            "“reviewer” is given twice, on lines 2 and 4",
        ),
        ("nodes:\n  a:\n    name: Ann\n    instrutions: x", 4, "In “Ann”: .* Did you mean “instructions”"),
        ("nodes:\n  a:\n    prompt: x", 3, "Did you mean “instructions”"),
        ("nodes:\n  a:\n    code: x", 3, "belongs to a node with “kind: python”"),
        ("nodes:\n  a:\n    kind: pyton", 3, "Did you mean “python”"),
        ("nodes:\n  a:\n    then:\n      - b\n      - {too: c}", 5, "Did you mean “to”"),
        ("nodes:\n  a:\n    gate: {threshold: 80}", 3, "“threshold” must be at most 1, not “80”"),
        (
            "nodes:\n  a:\n    kind: workflow\n    workflow:\n      nodes:\n        b: {join: al}",
            6,
            "In “b”.*“all”",
        ),
        ("nodes:\n  a:\n    task: {{ input }}", 3, "must be in quotes"),
        ("nodes:\n  a:\n    task: {{ input }} please", 3, "must be in quotes"),
        ("nodes:\n  a:\n    task: Note: be kind", 3, "holds a colon must be in quotes"),
        ("nodes:\n  a:\n    task: 'open\n  b: {}", 3, "quote opens here"),
        ('nodes:\n  a:\n    task: "C:\\path"', 3, "backslash"),
        ("nodes:\n\ta: {}", 2, "tab"),
        ("name:\xa0Team\nnodes: {}", 1, "non-breaking spaces"),
        ("nodes:\n  a:\n    task: x\n   name: y", 4, "indentation"),
        ("nodes:\n  a: !!python/object/apply:os.getcwd []", 2, "Tags are not read"),
        ("nodes: {}\n---\nnodes: {}", 3, "second document"),
        ("name: \x07", 1, "control character"),
        ("callsheet: 2", 1, "newer Callsheet"),
        ("models:\n  m: {base_url: 'http://example.org'}", 2, "belongs to a connection"),
        ("variables: &a {x: *a}", 1, "repeats nothing above it"),
        ("variables: " + "[" * 100_000, 1, "nested more than 100"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_gets_its_line_and_a_remedy(text, line, words):
    with pytest.raises(BadInput, match=words) as caught:
        parse(text)
    assert caught.value.line == line


def test_aliases_cannot_make_a_small_file_huge():
    lines = ["variables:", "  v0: &v0 [x, x]"] + [f"  v{n + 1}: &v{n + 1} [*v{n}, *v{n}]" for n in range(40)]
    with pytest.raises(BadInput, match="past the limit of 500,000 values"):
        parse("\n".join(lines))


def test_forms_get_mistakes_under_their_labels():
    with pytest.raises(ValidationError) as caught:
        Agent.model_validate({"gate": {"retries": "many"}})
    assert explain(caught.value, Agent) == [
        (("gate", "retries"), None, "“Retries” must be a whole number, not “many”.")
    ]


def test_keys_are_dropped_on_import_with_a_notice():
    workflow, notes = imported("""
        models:
          main: {model: m, api_key: hunter2, extra: {api_key: hunter2, seed: 1}}
        variables: {secret: banana}
        nodes:
          a:
            kind: http
            headers: {Authorization: Bearer hunter2, X-Api-Key: "{{ secrets.MINE }}"}
    """)
    assert [note[:7] for note in notes] == ["Line 2:", "Line 7:"]
    assert "hunter2" not in dump(workflow) + "".join(notes)
    assert workflow.nodes["a"].headers == {"X-Api-Key": "{{ secrets.MINE }}"}
    assert (workflow.variables, workflow.models["main"].extra) == ({"secret": "banana"}, {"seed": 1})


@pytest.mark.parametrize("format", ["yaml", "python"])
def test_no_export_holds_a_key(format):
    key = "sk-" + "a1B2" * 10
    nodes = {"a": Http(headers={"Authorization": "hunter2"}), "b": Python(code=f"KEY = '{key}'")}
    content, notes = export(WorkflowSpec(nodes=nodes), format)
    assert not re.search(f"hunter2|{key}", content.decode())
    assert len(notes) == 2


@pytest.mark.parametrize("format", ["yaml", "python"])
def test_braces_stay_text_through_an_export(format):
    instructions = 'Reply like {"mood": "calm"} and never print a lone {'
    content = export(WorkflowSpec(nodes={"a": Agent(instructions=instructions)}), format).content
    _, [request] = run(read({"file": content}).workflow, ["fine"], "{topic} {{ input }}")
    assert instructions in request.system
    assert "{topic} {{ input }}" in request.text


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/workflow.schema.json").read_text())
    assert published == json_schema(), (
        "Run: python -m orchestration.formats.schema > docs/workflow.schema.json"
    )


def test_the_examples_and_short_spellings_fit_the_schema():
    validator = jsonschema.Draft202012Validator(json_schema())
    for text in [SHORT_SPELLINGS, *(path.read_text() for path in EXAMPLES)]:
        validator.validate(yaml.safe_load(text))
        validator.validate(yaml.safe_load(dump(parse(text).workflow)))
    assert not validator.is_valid({"nodes": {"a": {"instrutions": "x"}}})
    assert not validator.is_valid({"nodes": {"a": {"code": "x"}}})
