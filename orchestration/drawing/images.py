"""The drawing as a file that stands alone: SVG, PNG or Graphviz DOT."""

import math
import re
from functools import cache

from orchestration.assets import folder
from orchestration.spec.base import START
from orchestration.spec.workflow import WorkflowSpec

from .png_process import rasterise
from .svg import draw, links_of
from .text import NOT_XML

QUICK_PIXELS = 4_000_000
MOST_PIXELS = 40_000_000
LONGEST_SIDE = 30_000
# An image reader takes the first of these that is installed.
FONTS = (
    'Inter, "Segoe UI", "Helvetica Neue", Arial, "Liberation Sans", "Noto Sans", "DejaVu Sans", sans-serif'
)


@cache
def _light_theme() -> dict[str, str]:
    theme = (folder("static") / "drawing/theme.css").read_text(encoding="utf-8")
    return {**dict(re.findall(r"(--[\w-]+): light-dark\((#\w+),", theme)), "--font": FONTS}


@cache
def _styles() -> str:
    rules = (folder("static") / "drawing/drawing.css").read_text(encoding="utf-8")
    portable = rules[rules.index("*/") + 2 : rules.index("/* On a page */")]
    return re.sub(r"var\((--[\w-]+)\)", lambda found: _light_theme()[found[1]], portable)


def _standalone(workflow: WorkflowSpec) -> tuple[str, int, int]:
    opening, rest = draw(workflow).split(">", 1)
    x, y, width, height = map(int, opening.split('viewBox="')[1].split('"')[0].split())
    paper = f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{_light_theme()["--canvas"]}"/>'
    return (
        f'{opening} width="{width}" height="{height}"><style>{_styles()}</style>{paper}{rest}\n',
        width,
        height,
    )


def to_svg(workflow: WorkflowSpec) -> str:
    return _standalone(workflow)[0]


def to_png(workflow: WorkflowSpec) -> bytes:
    """At twice the drawing's size, or less where that would be slow to make or too large to open."""
    svg, width, height = _standalone(workflow)
    sharp = max(1, math.sqrt(QUICK_PIXELS / (width * height)))
    zoom = min(2, sharp, math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height))
    return rasterise(svg, zoom)


def to_dot(workflow: WorkflowSpec) -> str:
    """Ids are generated, so users' text appears only in labels."""
    import graphviz

    def label(text: str) -> object:
        # Graphviz reads entities in any label, as well as backslashes.
        return graphviz.escape(NOT_XML.sub("\ufffd", text).replace("&", "&amp;"))

    theme = _light_theme()
    looks = {
        "then": {"color": theme["--then"]},
        "handoffs": {"color": theme["--handoff"], "penwidth": "2"},
        "calls": {"color": theme["--call"], "style": "dashed"},
    }
    graph = graphviz.Digraph(
        graph_attr={"rankdir": workflow.direction},
        node_attr={"shape": "box", "style": "rounded", "fontname": "Helvetica"},
        edge_attr={"fontname": "Helvetica", "fontsize": "10"},
    )
    links = links_of(workflow)
    names = dict.fromkeys([START, *workflow.nodes, *(link.target for link in links)])
    ids = {name: f"n{number}" for number, name in enumerate(names)}
    graph.node(ids[START], "Start", _attributes={"class": "start", "shape": "oval"})
    for name in list(names)[1:]:
        kind = workflow.nodes[name].kind if name in workflow.nodes else "missing"
        graph.node(ids[name], label(workflow.name_of(name)), _attributes={"class": kind})
    for link in links:
        graph.edge(
            ids[link.source],
            ids[link.target],
            label(link.words),
            _attributes={"class": link.kind, **looks[link.kind]},
        )
    return str(graph.source)
