"""Everything that benchmarks.wide times, and the data that it is timed on."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.editor import tree


class Sizes(NamedTuple):
    nodes: int = 30
    runs: int = 20  # with half as many chat turns, open questions and test cases
    events: int = 400  # in the one run that pages show, besides those of its nodes
    revisions: int = 30
    prompt: int = 1000  # characters in the request and in each agent's instructions
    workflows: int = 20  # with half as many in the bin, and half as many connections

    @property
    def text(self) -> str:
        sentence = "Read the order, check it against the invoice, and say what is wrong. "
        return (sentence * self.prompt)[: self.prompt]

    @property
    def orders(self) -> dict[str, list[str]]:
        events_an_item = 4
        return {"orders": [f"Order {place}" for place in range(self.events // events_an_item)]}

    def workflow(self) -> dict:
        """A tree of steps. The last is repeated for each of the variable `orders`."""
        nodes = {
            key: node | {"instructions": self.text, "calls": []} for key, node in tree(self.nodes).items()
        }
        nodes[f"n{self.nodes - 1}"] |= {"for_each": {"in": "orders"}, "task": "{{ item }}"}
        limits = {"model_calls": 10_000}
        return {"name": "Orders", "variables": {"orders": ["One"]}, "limits": limits, "nodes": nodes}

    def cases_file(self) -> bytes:
        return "\n".join(["Request", *(f"Case {place}" for place in range(self.runs // 2))]).encode()


class Operation(NamedTuple):
    """`prepare` is not timed. It returns the work, which returns its count of queries if it has one."""

    name: str
    prepare: Callable[[], Callable[[], object]]
