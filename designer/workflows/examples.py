"""The gallery: the workflows in fixtures/workflows."""

from functools import cache
from typing import NamedTuple

from orchestration.assets import folder
from orchestration.drawing.svg import draw
from orchestration.formats.load import load
from orchestration.spec import WorkflowSpec

FIRST = "support-triage"


class Example(NamedTuple):
    slug: str
    spec: WorkflowSpec
    thumbnail: str


@cache
def examples() -> dict[str, Example]:
    paths = sorted(
        (folder("fixtures") / "workflows").glob("*.yaml"), key=lambda path: (path.stem != FIRST, path.stem)
    )
    specs = {path.stem: load(path).workflow for path in paths}
    return {slug: Example(slug, spec, draw(spec, small=True)) for slug, spec in specs.items()}
