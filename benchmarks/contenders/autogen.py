"""AutoGen: a `Swarm` for handoffs, and `asyncio.gather` over agents for a fan-out."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import TextMessageTermination
from autogen_agentchat.messages import ModelClientStreamingChunkEvent
from autogen_agentchat.teams import Swarm
from autogen_ext.models.openai import OpenAIChatCompletionClient

from . import KEY, MODEL, MODEL_INFO, REQUEST, instructions, items, names

STATEFUL = True


class Engine:
    def __init__(self, url, folder):
        self.model = OpenAIChatCompletionClient(model=MODEL, base_url=url, api_key=KEY, model_info=MODEL_INFO)

    def agent(self, name, **options):
        return AssistantAgent(name, self.model, system_message=instructions(name), **options)

    def chain(self, size):
        agents = names(size)
        team = Swarm(
            [self.agent(name, handoffs=agents[place + 1 : place + 2]) for place, name in enumerate(agents)],
            termination_condition=TextMessageTermination(agents[-1]),
        )

        async def run():
            return (await team.run(task=REQUEST)).messages[-1].content

        return run

    def fan_out(self, size):
        workers = {order: self.agent("worker") for order in items(size)}

        async def run():
            results = await asyncio.gather(*(worker.run(task=order) for order, worker in workers.items()))
            return " ".join(result.messages[-1].content for result in results)

        return run

    def stream(self, size):
        writer = self.agent("writer", model_client_stream=True)

        async def run():
            events = writer.run_stream(task=REQUEST)
            return "".join([e.content async for e in events if isinstance(e, ModelClientStreamingChunkEvent)])

        return run
