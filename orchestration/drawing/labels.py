"""Finds each arrow's label a place where it covers no card and no other label."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .layout import Box
from .routes import Route, point_on
from .text import width_of, wrap

FONT_SIZE = 11
TEXT_WIDTH = 114
CELL = 160


class Label(NamedTuple):
    lines: list[str]
    box: Box
    # A label with no free place shows only while its arrow is pointed at or selected.
    crowded: bool


class Labels:
    def __init__(self, cards: Iterable[Box]) -> None:
        self._taken: dict[tuple[int, int], list[Box]] = defaultdict(list)
        for card in cards:
            self._take(card)

    def place(self, text: str, route: Route, *, hidden: bool = False) -> Label:
        lines = [line.strip() for line in wrap(text, FONT_SIZE, TEXT_WIDTH, 3)]
        width, height = max(width_of(line, FONT_SIZE) for line in lines) + 14, 7 + 13 * len(lines)

        def box_at(x: float, y: float) -> Box:
            return Box(x - width / 2, y - height / 2, width, height)

        for x, y in () if hidden else _spots(route, height):
            box = box_at(x, y)
            if not any(box.overlaps(other, 1) for cell in _cells(box) for other in self._taken[cell]):
                self._take(box)
                return Label(lines, box, crowded=False)
        return Label(lines, box_at(*point_on(route[0], 0.5)), crowded=True)

    def _take(self, box: Box) -> None:
        for cell in _cells(box):
            self._taken[cell].append(box)


def _spots(route: Route, height: float) -> Iterator[tuple[float, float]]:
    x, y = point_on(route[len(route) // 2], 0.5)
    yield x, y
    for curve in route[:3]:
        yield from (point_on(curve, share) for share in (0.5, 0.62, 0.38, 0.75, 0.25))
    yield from ((x, y + side * height * share) for share in (0.3, 0.55) for side in (1, -1))


def _cells(box: Box) -> list[tuple[int, int]]:
    columns = range(int(box.x // CELL), int((box.x + box.width) // CELL) + 1)
    rows = range(int(box.y // CELL), int((box.y + box.height) // CELL) + 1)
    return [(column, row) for column in columns for row in rows]
