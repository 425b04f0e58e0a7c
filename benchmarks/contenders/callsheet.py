"""Callsheet's library, with a log file for every run. Only limits that would stop the job are raised."""

from itertools import pairwise
from uuid import uuid4

from orchestration import Agent, Connection, Handoff, Workflow

from . import KEY, MODEL, REQUEST, instructions, items, names


def chain(size: int) -> Workflow:
    following = dict(pairwise(names(size)))
    nodes = {
        name: Agent(
            instructions=instructions(name),
            handoffs=[Handoff(to=following[name])] if name in following else [],
        )
        for name in names(size)
    }
    return Workflow(nodes=nodes, limits={"handoffs": size})


def fan_out(size: int, **limits: int) -> Workflow:
    worker = Agent(instructions=instructions("worker"), task="{{ item }}", for_each={"in": "orders"})
    return Workflow(nodes={"worker": worker}, variables={"orders": items(size)}, limits=limits)


class Engine:
    kind = "openai_compatible"

    def __init__(self, url, folder):
        self.connection = Connection("model", self.kind, url, KEY)
        self.folder = folder

    def options(self):
        return {"connections": [self.connection], "model": MODEL, "log": self.folder / f"{uuid4()}.jsonl"}

    def chain(self, size):
        workflow = chain(size)

        async def run():
            return (await workflow.arun(REQUEST, **self.options())).output

        return run

    def fan_out(self, size):
        workflow = fan_out(size, parallel=size)

        async def run():
            return " ".join((await workflow.arun(REQUEST, **self.options())).output)

        return run

    def stream(self, size):
        workflow = chain(size)

        async def run():
            events = workflow.astream(REQUEST, **self.options())
            return "".join([event["text"] async for event in events if event["type"] == "text"])

        return run


class ThroughLitellm(Engine):
    kind = "openai"
