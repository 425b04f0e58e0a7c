"""Where each card goes. Start is always at the origin, so a change moves as little as it can."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestration.spec.base import START

from .ranks import Pair, arrange

Point = tuple[float, float]

CARD_WIDTH, CARD_HEIGHT = 208, 92
START_WIDTH, START_HEIGHT = 68, 34
CLEARANCE = 20
LARGEST_RING = 60


class Box(NamedTuple):
    x: float
    y: float
    width: float = CARD_WIDTH
    height: float = CARD_HEIGHT

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def overlaps(self, other: "Box", margin: float = 0) -> bool:
        return (
            self.x - margin < other.x + other.width
            and other.x - margin < self.x + self.width
            and self.y - margin < other.y + other.height
            and other.y - margin < self.y + self.height
        )


START_BOX = Box(-START_WIDTH / 2, -START_HEIGHT / 2, START_WIDTH, START_HEIGHT)


@dataclass
class Layout:
    boxes: dict[str, Box]
    # 0 if the drawing runs along x, 1 if along y.
    axis: int
    ring: bool = False
    # The points at which a long arrow enters and leaves each rank that it crosses.
    passages: dict[tuple[str, str], list[Point]] = field(default_factory=dict)


def lay_out(
    ids: Sequence[str], arrows: Sequence[tuple[str, str]], direction: str, placed: Mapping[str, Point]
) -> Layout:
    names = [START, *ids]
    number = {name: index for index, name in enumerate(names)}
    pairs = tuple(dict.fromkeys((number[source], number[target]) for source, target in arrows))
    axis = 0 if direction == "LR" else 1
    layout = _in_ring(ids, axis) if _is_mesh(len(ids), pairs) else _in_ranks(names, pairs, axis)
    if placed:
        _honour(layout, placed)
    return layout


def _is_mesh(count: int, pairs: tuple[Pair, ...]) -> bool:
    """Where nearly everyone points at everyone, there is no order for ranks to show."""
    known = set(pairs)
    mutual = sum(source != target and (target, source) in known for source, target in pairs)
    return 4 <= count <= LARGEST_RING and (mutual > 0.6 * count * (count - 1) or mutual > 6 * count)


def _in_ring(ids: Sequence[str], axis: int) -> Layout:
    radius = max(240, (CARD_WIDTH + 40) / (2 * math.sin(math.pi / len(ids))))
    radii = (radius * 1.25, radius * 0.85)
    lead = 80 + (CARD_WIDTH, CARD_HEIGHT)[axis] / 2
    boxes = {START: START_BOX}
    for place, name in enumerate(ids):
        angle = 2 * math.pi * place / len(ids)
        along, across = lead + radii[axis] * (1 - math.cos(angle)), -radii[1 - axis] * math.sin(angle)
        boxes[name] = _card_at(_point(along, across, axis))
    return Layout(boxes, axis, ring=True)


def _in_ranks(names: list[str], pairs: tuple[Pair, ...], axis: int) -> Layout:
    # The gap between ranks has room for the widest label, so that no label's text moves a card.
    depth, gap, breadth, spacing = [(CARD_WIDTH, 144, CARD_HEIGHT, 48), (CARD_HEIGHT, 88, CARD_WIDTH, 40)][
        axis
    ]
    ranks = arrange(len(names), pairs, breadth, spacing)

    def along(rank: int) -> float:
        return (88, 72)[axis] + depth / 2 + (rank - 1) * (depth + gap)

    layout = Layout({START: START_BOX}, axis)
    for box, name in enumerate(names[1:], 1):
        layout.boxes[name] = _card_at(_point(along(ranks.rank[box]), ranks.across[box], axis))
    for (source, target), crossings in ranks.passages.items():
        points = [
            _point(along(rank) + side * depth / 2, across, axis)
            for rank, across in enumerate(crossings, ranks.rank[source] + 1)
            for side in (-1, 1)
        ]
        layout.passages[names[source], names[target]] = points
        layout.passages[names[target], names[source]] = points[::-1]
    return layout


def _point(along: float, across: float, axis: int) -> Point:
    return (across, along) if axis else (along, across)


def _card_at(centre: Point) -> Box:
    return Box(round(centre[0] - CARD_WIDTH / 2), round(centre[1] - CARD_HEIGHT / 2))


def _honour(layout: Layout, placed: Mapping[str, Point]) -> None:
    """Puts hand-placed cards where they were put. A tidy card that one of them covers steps aside."""
    fixed = {name: Box(*position) for name, position in placed.items()}
    tidy = [name for name in layout.boxes if name not in fixed and name != START]
    covered = [
        name for name in tidy if any(layout.boxes[name].overlaps(box, CLEARANCE) for box in fixed.values())
    ]
    layout.boxes |= fixed
    for name in covered:
        home = box = layout.boxes.pop(name)
        axis, size = layout.axis, (home.width, home.height)
        in_line = [
            other for other in layout.boxes.values() if abs(other[axis] - home[axis]) < size[axis] + CLEARANCE
        ]
        for other in sorted(in_line, key=lambda other: other[1 - axis]):
            if box.overlaps(other, CLEARANCE):
                box = Box(*_point(home[axis], other[1 - axis] + size[1 - axis] + CLEARANCE, axis))
        layout.boxes[name] = box
    moved = {*fixed, *covered}
    layout.passages = {ends: points for ends, points in layout.passages.items() if moved.isdisjoint(ends)}
