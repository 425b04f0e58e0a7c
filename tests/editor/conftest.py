import pytest

from tests.editor.editing import Editor


@pytest.fixture
def editor(app, page):
    """The triage team, open in the editor."""
    return Editor(app, page)
