import pytest

from orchestration.drawing.markdown import render
from orchestration.drawing.words import arrow_words, condition_words
from orchestration.spec.workflow import WorkflowSpec

WORKFLOW = WorkflowSpec.model_validate(
    {
        "inputs": {"total": {"label": "Order total"}},
        "nodes": {
            "tech": {
                "name": "Tech support",
                "then": [
                    "tech",
                    {"to": "tech", "otherwise": True},
                    {"to": "tech", "rejected": True, "loop": 3},
                    {"to": "tech", "if": "total > 5"},
                    {"to": "tech", "if": "total > 5", "when": "a large order"},
                ],
            }
        },
    }
)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ('"refund" in output.lower()', "the answer contains “refund”"),
        ('"OK" not in str(tech)', "Tech support lacks “OK”"),
        ("score >= 0.8", "score is at least 0.8"),
        ('output["mood"] in ["sad", "angry"]', "mood is one of “sad”, “angry”"),
        ('gates["tech"]["score"] < 1', "Tech support’s score is below 1"),
        ("not output.strip().startswith('No')", "the answer does not start with “No”"),
        ("total > 5 and (vip or not output)", "Order total is above 5 and (vip or the answer is empty)"),
        ("len(input.split()) <= 20", "the word count of the request is at most 20"),
        ("tech is None", "Tech support is empty"),
    ],
)
def test_conditions_read_as_words(expression, words):
    assert condition_words(expression, WORKFLOW) == words


@pytest.mark.parametrize(
    "expression", ["any(x > 1 for x in output)", "1 < a < 3", "score >=", "(" * 900, "\0"]
)
def test_what_has_no_plain_wording_stays_as_typed(expression):
    assert condition_words(expression) == expression


def test_arrows_are_labelled_in_the_authors_words_first():
    assert [arrow_words(edge, WORKFLOW) for edge in WORKFLOW.edges()] == [
        "then",
        "otherwise",
        "if rejected, up to 3×",
        "if Order total is above 5",
        "a large order",
    ]


def test_markdown_keeps_formatting_and_shows_html_as_text():
    assert render("**a** <script>b</script>") == "<p><strong>a</strong> &lt;script&gt;b&lt;/script&gt;</p>\n"


@pytest.mark.parametrize(
    "text", ["![x](https://example.com/x.png)", "[x](javascript:alert(1))", "[x](/sign-out)"]
)
def test_markdown_loads_no_image_and_links_only_outwards(text):
    html = render(text)
    assert "<img" not in html and 'href="javascript' not in html and 'href="/' not in html
