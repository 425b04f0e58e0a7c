"""A workflow as SVG, for the editor, the player, thumbnails and exports. static/drawing styles it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from orchestration.spec.base import START
from orchestration.spec.workflow import WorkflowSpec, edge_id

from .cards import FOCUSABLE, card, missing_card, pill, start_card
from .labels import Labels
from .layout import Box, Layout, lay_out
from .routes import Route, arrowhead, routes
from .text import escape
from .words import KIND_WORDS, arrow_words

if TYPE_CHECKING:
    from orchestration.spec.checks import Problem

MARGIN = 16
PLAIN_WORDS = ("", "calls", "hands off", "then")
MOST_LABELLED_IN_RING = 24


class Link(NamedTuple):
    """An arrow as it is drawn. Those from Start are among them."""

    id: str
    kind: str
    source: str
    target: str
    words: str


def links_of(workflow: WorkflowSpec) -> list[Link]:
    starts = [
        Link(edge_id(START, "start", place), "then", START, target, "")
        for place, target in enumerate(workflow.starts)
    ]
    return starts + [
        Link(edge.id, edge.kind, edge.source, edge.arrow.to, arrow_words(edge, workflow))
        for edge in workflow.edges()
    ]


def draw(
    workflow: WorkflowSpec,
    *,
    problems: "Iterable[Problem]" = (),
    marks: Mapping[str, str] = {},
    badges: Mapping[str, str] = {},
    editable: bool = False,
    small: bool = False,
) -> str:
    """`marks` adds a class and `badges` a short text, each by node or edge id. `small` is a thumbnail."""
    links = links_of(workflow)
    layout = _layout(workflow, links)
    node_problems, edge_problems = defaultdict(list), set()
    for problem in problems:
        node_problems[problem.node].append(problem)
        edge_problems.add(problem.edge)

    labels = Labels(layout.boxes.values())
    dense = layout.ring and len(links) > MOST_LABELLED_IN_RING
    extent = list(layout.boxes.values())
    arrows = []
    for link, route in zip(
        links, routes(layout, [(link.source, link.target) for link in links]), strict=True
    ):
        style = " ".join(
            filter(None, [link.kind, marks.get(link.id), "has-problem" * (link.id in edge_problems)])
        )
        words = " · ".join(filter(None, [badges.get(link.id), link.words]))
        inside = _stroke(route, wide=editable)
        if words and not small and not (layout.ring and words in PLAIN_WORDS):
            label = labels.place(words, route, hidden=dense)
            inside += pill("label crowded" if label.crowded else "label", label.lines, label.box)
            extent.append(label.box)
        extent += [Box(*curve[3], 0, 0) for curve in route[:-1]]
        arrows.append(_arrow(workflow, link, style, inside, words, small=small))

    cards = [start_card(workflow, layout.boxes[START], editable=editable)]
    for node_id, box in layout.boxes.items():
        if node_id in workflow.nodes:
            mark, badge, found = marks.get(node_id, ""), badges.get(node_id, ""), node_problems[node_id]
            cards.append(
                card(
                    workflow,
                    node_id,
                    box,
                    problems=found,
                    mark=mark,
                    badge=badge,
                    editable=editable,
                    small=small,
                )
            )
        elif node_id != START:
            cards.append(missing_card(node_id, box))

    bounds = _bounds(extent)
    style = "drawing" + " small" * small + " editable" * editable + " dense" * dense
    return (
        f'<svg class="{style}" xmlns="http://www.w3.org/2000/svg" viewBox="{bounds}" data-bounds="{bounds}" '
        f'data-direction="{workflow.direction}" role="{"img" if small else "group"}" '
        f'aria-label="Drawing of {escape(workflow.name or "the workflow")}"><g class="viewport">'
        f'<g class="edges">{"".join(arrows)}</g><g class="nodes">{"".join(cards)}</g></g></svg>'
    )


def draw_node(
    workflow: WorkflowSpec,
    node_id: str,
    *,
    problems: "Iterable[Problem]" = (),
    marks: Mapping[str, str] = {},
    editable: bool = False,
) -> str:
    """One card, exactly as `draw` has it."""
    box = _layout(workflow, links_of(workflow)).boxes[node_id]
    own = [problem for problem in problems if problem.node == node_id]
    return card(workflow, node_id, box, problems=own, mark=marks.get(node_id, ""), editable=editable)


def _layout(workflow: WorkflowSpec, links: Sequence[Link]) -> Layout:
    ids = dict.fromkeys([*workflow.nodes, *(link.target for link in links if link.target != START)])
    placed = {node_id: node.position for node_id, node in workflow.nodes.items() if node.position}
    arrows = [(link.source, link.target) for link in links if link.target != START]
    return lay_out(list(ids), arrows, workflow.direction, placed)


def _stroke(route: Route, *, wide: bool) -> str:
    start_x, start_y = route[0][0]
    line = f"M{start_x:.0f} {start_y:.0f}" + "".join(
        f"C{x1:.0f} {y1:.0f} {x2:.0f} {y2:.0f} {x3:.0f} {y3:.0f}" for _, (x1, y1), (x2, y2), (x3, y3) in route
    )
    head = " ".join(f"{x:.1f} {y:.1f}" for x, y in arrowhead(route))
    hit = f'<path class="hit" d="{line}"/>' if wide else ""
    return f'{hit}<path class="line" d="{line}"/><path class="head" d="M{head}z"/>'


def _arrow(workflow: WorkflowSpec, link: Link, style: str, inside: str, words: str, *, small: bool) -> str:
    if not small:
        source = "Start" if link.source == START else workflow.name_of(link.source)
        sentence = f"{source} {KIND_WORDS[link.kind]} {workflow.name_of(link.target)}"
        if words not in PLAIN_WORDS:
            sentence += f": {words}"
        inside = f"<title>{escape(sentence)}</title>{inside}"
    return (
        f'<g class="edge {escape(style)}" data-edge="{escape(link.id)}" data-from="{escape(link.source)}" '
        f'data-to="{escape(link.target)}"{"" if small else FOCUSABLE}>{inside}</g>'
    )


def _bounds(boxes: Sequence[Box]) -> str:
    left, top = min(box.x for box in boxes) - MARGIN, min(box.y for box in boxes) - MARGIN
    right = max(box.x + box.width for box in boxes) + MARGIN
    bottom = max(box.y + box.height for box in boxes) + MARGIN
    return f"{left:.0f} {top:.0f} {right - left:.0f} {bottom - top:.0f}"
