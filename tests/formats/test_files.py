import io
import zipfile

import pytest
from click.testing import CliRunner

from orchestration.cli.convert import export, import_
from orchestration.errors import BadInput
from orchestration.formats.load import load, read
from orchestration.formats.yaml_file import parse
from tests.formats.helpers import run, write

TEAM = {
    "main.yaml": """
        nodes:
          a: {instructions_file: prompt.md, then: b}
          b: {kind: workflow, workflow: parts/inner.yaml}
    """,
    "prompt.md": "Outer prompt",
    "parts/inner.yaml": "nodes:\n  c: {instructions_file: prompt.md, gate: {judge_file: ../prompt.md}}",
    "parts/prompt.md": "Inner prompt",
}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("format", ["yaml", "python"])
def test_prompts_and_sub_workflows_travel_with_an_export(tmp_path, format):
    result = CliRunner().invoke(export, [str(write(tmp_path, TEAM)), "--to", format])
    workflow = read({"alone": result.stdout_bytes}).workflow
    summary, requests = run(workflow, ["one", "two", '{"score": 1, "feedback": ""}'])
    assert summary.output == "two"
    assert "Outer prompt" in requests[0].system
    assert "Inner prompt" in requests[1].system
    assert "Outer prompt" in requests[2].system + requests[2].text


def test_a_workflow_may_include_itself(tmp_path):
    workflow = load(
        write(tmp_path, {"self.yaml": "nodes: {again: {kind: workflow, workflow: ./self.yaml}}"})
    ).workflow
    assert list(workflow.workflows) == ["self.yaml"]
    assert workflow.workflows["self.yaml"].nodes["again"].workflow == "self.yaml"


@pytest.mark.parametrize(
    "name", ["../private.md", "a/../../private.md", "..\\private.md", "link.md", "up/private.md", "ABSOLUTE"]
)
def test_no_path_leads_out_of_the_folder(tmp_path, name):
    private = write(tmp_path, {"private.md": "private"})
    name = name.replace("ABSOLUTE", str(private))
    path = write(tmp_path / "team", {"main.yaml": f"nodes:\n  a:\n    task_file: {name}"})
    (path.parent / "link.md").symlink_to(private)
    (path.parent / "up").symlink_to(tmp_path)
    with pytest.raises(BadInput, match=r"In “a”: .* is outside the workflow's folder"):
        load(path)


def test_a_workdir_widens_the_folder(tmp_path):
    path = write(tmp_path, {"team/main.yaml": "nodes: {a: {task_file: ../shared.md}}", "shared.md": "Shared"})
    assert load(path, workdir=tmp_path).workflow.files == {"shared.md": "Shared"}


def test_addresses_are_left_for_the_run_to_fetch(tmp_path):
    workflow = load(
        write(tmp_path, {"main.yaml": "nodes: {a: {task_file: 'https://example.org/p.md'}}"})
    ).workflow
    assert (workflow.files, workflow.nodes["a"].task_file) == ({}, "https://example.org/p.md")


def test_a_mistake_in_an_included_file_names_that_file(tmp_path):
    with pytest.raises(BadInput, match=r"^parts/inner.yaml, line 2: In “c”"):
        load(write(tmp_path, TEAM | {"parts/inner.yaml": "nodes:\n  c: {retries: x}"}))


def test_a_zip_of_the_folder_starts_from_the_workflow_that_no_other_includes():
    files = {f"team/{name}": text.replace("        ", "") for name, text in reversed(TEAM.items())}
    workflow, notes = read(
        {"team.zip": zipped(files | {"__MACOSX/team/._main.yaml": b"\xff", "team/logo.png": b"\xff"})}
    )
    assert (list(workflow.nodes), notes) == (["a", "b"], [])
    assert sorted(workflow.files.values()) == ["Inner prompt", "Outer prompt"]


def test_files_chosen_without_their_folders_are_matched_by_name():
    workflow = read({"p.md": b"Hello", "w.yaml": b"nodes: {a: {task_file: prompts/p.md}}"}).workflow
    assert workflow.files[workflow.nodes["a"].task_file] == "Hello"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.zip": zipped({"../evil.yaml": "nodes: {}"})}, "leads outside the upload"),
        ({"a.zip": zipped({"big.yaml": b" " * 10_000_001})}, "limit of 10 MB"),
        ({"a.zip": zipped({"w.yaml": "nodes: {}"})[:-30]}, "zip is damaged"),
        ({"w.yaml": b"nodes: {a: {task_file: p.md}}"}, "“p.md” was not found. Import it together"),
        ({"w.yaml": "nodes: {é: }".encode("cp1252")}, "line 1: This is not UTF-8"),
        ({"w.yaml": b""}, "is empty"),
        ({"letter.txt": b"Dear reader"}, "not a workflow"),
        ({"a.txt": b"x", "b.txt": b"y"}, "None of these files"),
        ({"w.yaml": b"nodes:\n\ta: {}", "p.md": b"x"}, "w.yaml, line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_whole(files, message):
    with pytest.raises(BadInput, match=message):
        read(files)


def test_import_writes_yaml_and_reports_apart_from_it(tmp_path):
    path = write(tmp_path, {"chart.txt": "graph LR\n  Draft --> Publish"})
    result = CliRunner().invoke(import_, [str(path), "-o", str(tmp_path / "out.yaml")])
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.startswith("Note: A diagram gives only names and arrows.")
    assert list(parse((tmp_path / "out.yaml").read_text()).workflow.nodes) == ["draft", "publish"]


def test_a_failed_export_leaves_the_output_file_alone(tmp_path):
    path = write(tmp_path, {"main.yaml": "nodes: {a: }", "out.py": "kept"})
    result = CliRunner().invoke(export, [str(path), "--to", "pyton", "-o", str(tmp_path / "out.py")])
    assert "Did you mean “python”?" in str(result.exception)
    assert (tmp_path / "out.py").read_text() == "kept"
