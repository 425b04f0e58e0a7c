import re
from pathlib import Path

import pytest

from orchestration.formats import yaml_file
from orchestration.spec.checks import check
from orchestration.tools.commands import all_nodes, commands_of

PAGE = (Path(__file__).parents[2] / "docs" / "tools.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
def test_each_example_is_a_sound_workflow(example, tmp_path):
    (tmp_path / "report.py").write_text("")
    workflow = yaml_file.parse(example).workflow
    assert [problem.message for problem in check(workflow)] == []
    assert not any(
        command.problem(tmp_path) for found in all_nodes(workflow) for command in commands_of(*found)
    )
