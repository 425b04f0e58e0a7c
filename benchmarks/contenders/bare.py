"""No engine: the least that a program must do to make the same calls, with aiohttp or with litellm."""

import asyncio
import json

import aiohttp

from . import KEY, MODEL, REQUEST, instructions, items, names


def opening(name, request):
    return [{"role": "system", "content": instructions(name)}, {"role": "user", "content": request}]


def transfer(name):
    function = {"name": f"transfer_to_{name}", "parameters": {"type": "object", "properties": {}}}
    return {"type": "function", "function": function}


class Calls:
    def chain(self, size):
        agents = names(size)

        async def run():
            messages = opening(agents[0], REQUEST)
            for following in agents[1:]:
                reply = await self.ask(messages=messages, tools=[transfer(following)])
                done = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "Done."}
                messages = [*opening(following, REQUEST), *messages[2:], reply, done]
            return (await self.ask(messages=messages))["content"]

        return run

    def fan_out(self, size):
        async def run():
            replies = await asyncio.gather(*(self.ask(messages=opening("worker", i)) for i in items(size)))
            return " ".join(reply["content"] for reply in replies)

        return run

    def stream(self, size):
        async def run():
            return "".join([text async for text in self.listen(messages=opening("writer", REQUEST))])

        return run


class Aiohttp(Calls):
    def __init__(self, url, folder):
        self.url = f"{url}/chat/completions"
        self.session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def ask(self, **request):
        async with self.session.post(self.url, json={"model": MODEL, **request}) as response:
            return (await response.json())["choices"][0]["message"]

    async def listen(self, **request):
        async with self.session.post(self.url, json={"model": MODEL, "stream": True, **request}) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    for choice in json.loads(line[6:])["choices"]:
                        yield choice["delta"].get("content", "")


class Litellm(Calls):
    def __init__(self, url, folder):
        import litellm

        # As Callsheet sets them, so that the difference between the two is Callsheet's own work.
        litellm.disable_token_counter = litellm.disable_hf_tokenizer_download = True
        self.complete = litellm.acompletion
        self.where = {"model": f"openai/{MODEL}", "api_base": url, "api_key": KEY}

    async def ask(self, **request):
        return (await self.complete(**self.where, **request)).choices[0].message.model_dump()

    async def listen(self, **request):
        streaming = {"stream": True, "stream_options": {"include_usage": True}}
        async for chunk in await self.complete(**self.where, **streaming, **request):
            for choice in chunk.choices:
                yield choice.delta.content or ""
