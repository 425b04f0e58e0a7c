"""A path says where in a run something happens, never when. docs/journal.md lists its parts."""

from collections.abc import Iterator
from urllib.parse import unquote

INSIDE = "#in"
AGAIN = "#again"
ESCAPES = str.maketrans({"%": "%25", "/": "%2F", "#": "%23"})


def part_for(node_id: str) -> str:
    return node_id.translate(ESCAPES)


def round_part(number: int) -> str:
    return f"#round{number}"


def join(path: str, *parts: str) -> str:
    return "/".join((path, *parts) if path else parts)


def lineage(path: str) -> Iterator[str]:
    """A path, then each path that it lies inside."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def is_within(path: str, outer: str) -> bool:
    return path == outer or path.startswith(outer + "/")


def in_sub_workflow(path: str) -> bool:
    return f"/{INSIDE}/" in path


def node_of(path: str) -> str:
    """The id of the innermost node that a path names."""
    return unquote(next(part for part in reversed(path.split("/")) if not part.startswith("#")))


def outer_node_of(path: str) -> str:
    """Like `node_of`, but all that happens in a sub-workflow belongs to the node that ran it."""
    return node_of(path.partition(f"/{INSIDE}/")[0])


def asks_to_repeat(path: str) -> bool:
    """Whether a question is the run's own, about work that was interrupted."""
    return path.rpartition("/")[2].startswith(AGAIN)


def is_addressed_to_user(path: str) -> bool:
    """Whether a model call is a step's own turn, and not a colleague's help or one item of many."""
    is_aside = "/#call" in path or "/#item" in path or path.startswith("#round")
    return not is_aside and not in_sub_workflow(path)
