"""The OpenAI Agents SDK: `handoffs`, and `asyncio.gather` for a fan-out."""

import asyncio

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI

from . import KEY, MODEL, REQUEST, instructions, items, names

set_tracing_disabled(True)


class Engine:
    def __init__(self, url, folder):
        self.model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key=KEY))

    def agent(self, name, *handoffs):
        return Agent(name=name, instructions=instructions(name), model=self.model, handoffs=list(handoffs))

    def chain(self, size):
        *others, last = names(size)
        first = self.agent(last)
        for name in reversed(others):
            first = self.agent(name, first)

        async def run():
            return (await Runner.run(first, REQUEST, max_turns=size)).final_output

        return run

    def fan_out(self, size):
        worker = self.agent("worker")

        async def run():
            results = await asyncio.gather(*(Runner.run(worker, order) for order in items(size)))
            return " ".join(result.final_output for result in results)

        return run

    def stream(self, size):
        writer = self.agent("writer")

        async def run():
            pieces = [
                event.data.delta
                async for event in Runner.run_streamed(writer, REQUEST).stream_events()
                if event.type == "raw_response_event" and event.data.type == "response.output_text.delta"
            ]
            return "".join(pieces)

        return run
