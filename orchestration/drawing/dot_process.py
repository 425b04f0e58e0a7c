"""Runs Graphviz. As a script it is the helper process, so it imports nothing from this package."""

import sys


def run_dot(source: str) -> bytes:
    """The layout in Graphviz's "plain" format."""
    import pygraphviz

    plain: bytes = pygraphviz.AGraph(string=source).draw(format="plain", prog="dot")
    return plain


if __name__ == "__main__":
    sys.stdout.buffer.write(run_dot(sys.stdin.read()))
