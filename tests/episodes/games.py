"""Small simulations to test with."""

from orchestration.assets import folder
from tests.support.running import flow

PRICE = {"price": {"label": "Price", "start": 50, "min": 0, "max": 100, "step": 5}}
DILEMMA = {"cooperate": {"cooperate": 3, "defect": 0}, "defect": {"cooperate": 5, "defect": 1}}


def example(name):
    return folder("fixtures") / "workflows" / f"{name}.yaml"


def game(nodes, *, settings=None, helpers=None, **rules):
    rules = {"max_rounds": 3, **({} if "moves" in rules else {"environment": PRICE}), **rules}
    return flow(nodes | (helpers or {}), simulation=rules, start=list(nodes), **(settings or {}))


def pushes(change, **reward):
    return {"kind": "fixed", "changes": {"price": change}, "reward": reward or {"weights": {"price": 1}}}


def plays(move, payoffs=DILEMMA, **settings):
    return {"kind": "fixed", "move": move, "reward": {"payoffs": payoffs}, **settings}


def prices(result):
    return [played["environment"]["price"] for played in result.output["trajectory"]]
