"""The curve that each arrow takes between its cards."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from orchestration.spec.base import START

from .layout import Box, Layout, Point

Curve = tuple[Point, Point, Point, Point]
Route = list[Curve]
Side = tuple[int, int]  # the axis that it faces along, and 1 or -1

HEAD = 9
PORT_SPACING = 38
LOOP_HEIGHT = 44


def routes(layout: Layout, arrows: Sequence[tuple[str, str]]) -> list[Route]:
    """One route for each arrow. It stops short of its target by the length of the arrowhead."""
    boxes = layout.boxes
    found: dict[int, Route] = {}
    ports: dict[tuple[str, Side], list[tuple[float, int, int]]] = defaultdict(list)
    sides: dict[int, tuple[Side, Side]] = {}
    for index, (source, target) in enumerate(arrows):
        if source == target:
            found[index] = [_loop(boxes[source], layout.axis)]
        elif layout.ring and source != START:
            found[index] = [_chord(boxes[source], boxes[target])]
        else:
            leaving, entering = sides[index] = _sides(boxes[source], boxes[target], layout.axis)
            way = [boxes[source].centre, *layout.passages.get((source, target), ()), boxes[target].centre]
            ports[source, leaving].append((way[1][1 - leaving[0]], index, 0))
            ports[target, entering].append((way[-2][1 - entering[0]], index, 1))

    # Arrows that share a side are spread along it in the order of where they go, so they do not cross.
    ends: dict[tuple[int, int], Point] = {}
    for (name, (axis, sign)), users in ports.items():
        box = boxes[name]
        size = (box.width, box.height)
        step = min(PORT_SPACING * (3 if axis else 1), (size[1 - axis] - 28) / max(len(users) - 1, 1))
        for place, (_, index, end) in enumerate(sorted(users)):
            port = _shift(box.centre, axis, sign * (size[axis] / 2 + end * (HEAD + 1)))
            ends[index, end] = _shift(port, 1 - axis, (place - (len(users) - 1) / 2) * step)

    for index, (leaving, _) in sides.items():
        way = [ends[index, 0], *layout.passages.get(arrows[index], ()), ends[index, 1]]
        found[index] = [_bend(start, end, leaving) for start, end in pairwise(way)]
    return [found[index] for index in range(len(arrows))]


def point_on(curve: Curve, share: float) -> Point:
    rest = 1 - share
    a, b, c, d = rest**3, 3 * rest * rest * share, 3 * rest * share * share, share**3
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = curve
    return a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3


def arrowhead(route: Route) -> tuple[Point, Point, Point]:
    *_, (from_x, from_y), (x, y) = route[-1]
    angle = math.atan2(y - from_y, x - from_x)
    dx, dy = math.cos(angle) * HEAD, math.sin(angle) * HEAD
    return (x + dx, y + dy), (x - dy / 2, y + dx / 2), (x + dy / 2, y - dx / 2)


def _shift(point: Point, axis: int, by: float) -> Point:
    return (point[0], point[1] + by) if axis else (point[0] + by, point[1])


def _sides(source: Box, target: Box, axis: int) -> tuple[Side, Side]:
    """Arrows run with the drawing, unless their cards stand side by side."""
    apart = [target.centre[0] - source.centre[0], target.centre[1] - source.centre[1]]
    reach = [(source.width + target.width) / 2, (source.height + target.height) / 2]
    if abs(apart[axis]) < reach[axis] + 2 * HEAD and abs(apart[1 - axis]) > reach[1 - axis]:
        axis = 1 - axis
    sign = 1 if apart[axis] >= 0 else -1
    return (axis, sign), (axis, -sign)


def _bend(start: Point, end: Point, leaving: Side) -> Curve:
    axis, sign = leaving
    pull = sign * max(abs(end[axis] - start[axis]) / 2, 12)
    return start, _shift(start, axis, pull), _shift(end, axis, -pull), end


def _loop(box: Box, axis: int) -> Curve:
    if axis:
        start, end = (box.x + box.width, box.y + 16), (box.x + box.width + HEAD, box.y + box.height - 16)
        return start, _shift(start, 0, LOOP_HEIGHT), _shift(end, 0, LOOP_HEIGHT - HEAD), end
    start, end = (box.x + 130, box.y), (box.x + 30, box.y - HEAD)
    return start, _shift(start, 1, -LOOP_HEIGHT), _shift(end, 1, HEAD - LOOP_HEIGHT), end


def _chord(source: Box, target: Box) -> Curve:
    """A line that keeps to its right, so that the arrow coming back runs beside it."""
    (x0, y0), (x1, y1) = source.centre, target.centre
    length = math.hypot(x1 - x0, y1 - y0) or 1
    dx, dy = (x1 - x0) / length, (y1 - y0) / length

    def inside(box: Box) -> float:
        return min(box.width / 2 / (abs(dx) or 1e-9), box.height / 2 / (abs(dy) or 1e-9))

    def at(distance: float, aside: float) -> Point:
        return x0 + dx * distance - dy * aside, y0 + dy * distance + dx * aside

    first, last = inside(source), length - inside(target) - HEAD - 4
    third = (last - first) / 3
    return at(first, 6), at(first + third, 16), at(last - third, 16), at(last, 6)
