import pytest

from orchestration.spec.language import expression_names, render
from orchestration.spec.signatures import read_main


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{% raw %}${#files[@]}{% endraw %} {{ n }}", "${#files[@]} 1"),
        ("{{ '{#' }} and {#anchor} {{ n }}", "{# and {#anchor} 1"),
        ("{# a comment #}{{ n }}", "1"),
    ],
)
def test_a_comment_mark_that_is_never_closed_is_text_wherever_it_stands(template, text):
    assert render(template, {"n": 1}) == text


@pytest.mark.parametrize(
    ("expression", "names"),
    [
        ("[word for word in word.split()]", {"word"}),
        ("any(item for item in tasks) and item", {"any", "tasks", "item"}),
        ("{k: v for row in rows for k, v in row if v > least}", {"rows", "least"}),
        ("sorted(rows, key=lambda row, by=column: row[by]) + row", {"sorted", "rows", "column", "row"}),
        ("(n := len(output)) > 1 and n < 9", {"len", "output"}),
    ],
)
def test_a_name_is_the_expressions_own_only_where_it_is_bound(expression, names):
    assert expression_names(expression) == names


@pytest.mark.parametrize(
    ("annotation", "schema"),
    [
        ("Literal[-1, 2, 'all']", {"enum": [-1, 2, "all"]}),
        ("Literal[b'x', ...]", {"type": "string"}),
        ("typing.Optional[int]", {"anyOf": [{"type": "integer"}, {"type": "null"}]}),
        (
            "Union[int, list[bool]]",
            {"anyOf": [{"type": "integer"}, {"type": "array", "items": {"type": "boolean"}}]},
        ),
        ("Annotated[float, 'metres']", {"type": "number"}),
        ("List", {"type": "array", "items": {}}),
        ("dict[str, int]", {"type": "object"}),
    ],
)
def test_a_parameters_type_becomes_its_schema(annotation, schema):
    assert read_main(f"def main(x: {annotation}): pass").parameters[0].schema == schema


def test_the_main_that_is_read_is_the_one_that_python_would_call():
    code = "def main(old): pass\ndef main(a, b=1, *, c, d=2):\n    def main(inner): pass"
    assert [(one.name, one.required) for one in read_main(code).parameters] == [
        ("a", True),
        ("b", False),
        ("c", True),
        ("d", False),
    ]
