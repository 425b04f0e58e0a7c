"""Arranges numbered boxes in ranks, with Graphviz. It sees structure only, so no text can break or repeat it.

Box 0 is Start. "Across" is the axis along a rank, whichever way the drawing runs.
"""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from . import dot_process

Pair = tuple[int, int]

# Graphviz's work grows with the boxes, and with the ranks that long arrows cross. It holds the GIL and
# cannot be interrupted, so all but small layouts go to a process of their own.
MOST_IN_PROCESS = 160
MOST_CROSSED_RANKS = 300
SPARE_ARROWS = 150
DEADLINE_SECONDS = 3.0
POINTS = 72

logger = logging.getLogger(__name__)
_helper = dot_process.Helper()


@dataclass(frozen=True)
class Ranks:
    rank: list[int]
    across: list[float]
    # For an arrow that crosses ranks, from its lower rank to its higher: where it passes through each.
    passages: dict[Pair, list[float]] = field(default_factory=dict)


@lru_cache(maxsize=128)
def arrange(count: int, arrows: tuple[Pair, ...], breadth: int, spacing: int) -> Ranks:
    order, forward = _without_cycles(count, arrows)
    rank = [0] + [1] * (count - 1)
    for box in order:
        for target in forward[box]:
            rank[target] = max(rank[target], rank[box] + 1)
    kept, crossed = _affordable(forward, rank)
    source = _dot_source(count, kept, breadth, spacing)
    try:
        if count + crossed <= MOST_IN_PROCESS:
            return _read_plain(dot_process.run_dot(source), count)
        return _read_plain(_helper.run_dot(source, DEADLINE_SECONDS), count)
    except (OSError, ValueError, ImportError) as error:
        logger.warning("Graphviz gave no layout for %d nodes, so a simpler one is used: %s", count, error)
        return _in_rows(forward, rank, breadth + spacing)


def _without_cycles(count: int, arrows: tuple[Pair, ...]) -> tuple[list[int], list[list[int]]]:
    """The boxes in an order that all arrows follow, once those that close a cycle are turned round."""
    targets: list[list[int]] = [[] for _ in range(count)]
    for source, target in arrows:
        targets[source].append(target)
    finished: list[int] = []
    seen: set[int] = set()
    stack = [(-1, iter(range(count)))]
    while stack:
        box = next((box for box in stack[-1][1] if box not in seen), None)
        if box is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(box)
            stack.append((box, iter(targets[box])))
    order = finished[-2::-1]
    place = {box: index for index, box in enumerate(order)}
    forward: list[dict[int, None]] = [{} for _ in range(count)]
    for pair in arrows:
        first, second = sorted(pair, key=place.__getitem__)
        if first != second:
            forward[first][second] = None
    return order, [list(boxes) for boxes in forward]


def _affordable(forward: list[list[int]], rank: list[int]) -> tuple[list[Pair], int]:
    """The arrows that Graphviz gets: one into each box, then the shortest. The rest are drawn direct."""
    pairs = [(source, target) for source, targets in enumerate(forward) for target in targets]
    entered: set[int] = set()
    kept: set[Pair] = set()
    crossed = spare = 0
    for source, target in sorted(pairs, key=lambda pair: rank[pair[1]] - rank[pair[0]]):
        crossing = rank[target] - rank[source] - 1
        if target in entered:
            if crossed + crossing > MOST_CROSSED_RANKS or spare >= SPARE_ARROWS + len(rank) // 2:
                continue
            spare += 1
        entered.add(target)
        kept.add((source, target))
        crossed += crossing
    return [pair for pair in pairs if pair in kept], crossed + spare // 2


def _dot_source(count: int, pairs: list[Pair], breadth: int, spacing: int) -> str:
    entered = {target for _, target in pairs}
    effort = "nslimit=2 mclimit=0.3" if count > MOST_IN_PROCESS else ""
    # Ranks are one inch apart, so that a box's height in the output is its rank.
    return "\n".join(
        [
            f"digraph {{ graph [nodesep={spacing / POINTS:.3f} ranksep=0.5 splines=polyline {effort}]",
            f'node [shape=box fixedsize=true label="" width={breadth / POINTS:.3f} height=0.5]',
            "edge [dir=none]",
            *map(str, range(count)),
            *(f"{source} -> {target} [weight={1 if source else 8}]" for source, target in pairs),
            *(f"0 -> {box} [style=invis]" for box in range(1, count) if box not in entered),
            "}",
        ]
    )


def _read_plain(plain: str, count: int) -> Ranks:
    rows = [line.split() for line in plain.replace("\\\n", "").splitlines()]
    centres = {int(row[1]): (float(row[2]), float(row[3])) for row in rows if row[0] == "node"}
    if len(centres) != count:
        raise ValueError("boxes are missing from its output")
    left, top = centres[0]
    rank = [round(top - centres[box][1]) for box in range(count)]
    passages: dict[Pair, list[float]] = {}
    for row in rows:
        if row[0] == "edge" and rank[int(row[2])] - rank[int(row[1])] > 1 and row[-2] != "invis":
            source, target, numbers = int(row[1]), int(row[2]), row[4 : 4 + 2 * int(row[3])]
            line = [
                ((float(x) - left) * POINTS, top - float(y))
                for x, y in zip(numbers[::2], numbers[1::2], strict=True)
            ]
            passages[source, target] = [_across_at(line, at) for at in range(rank[source] + 1, rank[target])]
    return Ranks(rank, [(centres[box][0] - left) * POINTS for box in range(count)], passages)


def _across_at(line: list[tuple[float, float]], rank: int) -> float:
    for (x1, y1), (x2, y2) in pairwise(line):
        if y1 <= rank < y2:
            return x1 + (x2 - x1) * (rank - y1) / (y2 - y1)
    return line[-1][0]


def _in_rows(forward: list[list[int]], rank: list[int], step: int) -> Ranks:
    """The fallback: each rank is a centred row, ordered by where its arrows come from."""
    rows: dict[int, list[int]] = defaultdict(list)
    for box, number in enumerate(rank):
        rows[number].append(box)
    across = [0.0] * len(rank)
    pull = [0.0] * len(rank)
    for _, row in sorted(rows.items()):
        for place, box in enumerate(sorted(row, key=pull.__getitem__)):
            across[box] = (place - (len(row) - 1) / 2) * step
            for target in forward[box]:
                pull[target] = across[box]
    return Ranks(rank, across)
