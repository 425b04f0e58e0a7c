"""A coding agent written with the official ACP SDK. It obeys the lines of its prompt that start with "do"."""

import asyncio
import os
import sys
from pathlib import Path

import acp
from acp import RequestError, schema

OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


def block(text):
    return schema.TextContentBlock(type="text", text=text)


class Coder:
    model = "small"

    def on_connect(self, client):
        self.client = client

    def settings(self):
        choices = [
            schema.SessionConfigSelectOption(value=name, name=name.title()) for name in ("small", "large")
        ]
        setting = schema.SessionConfigOptionSelect(
            id="brain",
            name="Model",
            category="model",
            type="select",
            current_value=self.model,
            options=choices,
        )
        return [] if "--no-settings" in sys.argv else [setting]

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        if "--signed-out" in sys.argv:
            raise RequestError.auth_required()
        self.cwd = Path(cwd)
        return schema.NewSessionResponse(session_id="one", config_options=self.settings())

    async def set_config_option(self, config_id, session_id, value, **_):
        assert config_id == "brain"
        self.model = value
        return schema.SetSessionConfigOptionResponse(config_options=self.settings())

    async def say(self, text):
        await self.client.session_update(
            session_id="one",
            update=schema.AgentMessageChunk(session_update="agent_message_chunk", content=block(text)),
        )

    async def prompt(self, session_id, prompt, **_):
        self.text = prompt[0].text
        await self.client.session_update(
            session_id="one",
            update=schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=block("Thinking.")),
        )
        for line in self.text.splitlines():
            if line.startswith("do "):
                action, *arguments = line.split()[1:]
                if action == "refuse":
                    return schema.PromptResponse(stop_reason="refusal")
                try:
                    await self.say(await getattr(self, f"do_{action}")(*arguments))
                except RequestError as error:
                    await self.say(f"Refused: {error}")
        return schema.PromptResponse(stop_reason="end_turn")

    async def do_say(self, *words):
        return " ".join(words)

    async def do_echo(self):
        return self.text

    async def do_model(self):
        return self.model

    async def do_where(self):
        return str(self.cwd)

    async def do_write(self, name, content):
        await self.client.session_update(
            session_id="one",
            update=schema.ToolCallStart(session_update="tool_call", tool_call_id=name, title=f"Write {name}"),
        )
        await self.client.write_text_file(session_id="one", path=str(self.cwd / name), content=content)
        return "Written."

    async def do_read(self, name, *window):
        path, place = str(self.cwd / name), dict(zip(("line", "limit"), map(int, window), strict=False))
        return (await self.client.read_text_file(session_id="one", path=path, **place)).content

    async def do_ask(self, *words):
        call = schema.ToolCallUpdate(
            tool_call_id="a", title="Run a command", raw_input={"command": " ".join(words)}
        )
        answer = await self.client.request_permission(session_id="one", tool_call=call, options=OPTIONS)
        return answer.outcome.option_id

    async def do_hang(self, pid_file):
        Path(pid_file).write_text(f"{os.getpid()}\n")
        await asyncio.sleep(100)

    async def do_crash(self):
        print("out of disk", file=sys.stderr, flush=True)
        os._exit(4)


async def main():
    coder = Coder()
    if "--set-model" not in sys.argv:
        return await acp.run_agent(coder)
    # The SDK's agent has no session/set_model, so this way of choosing is served by its plain connection.
    from acp.agent.router import build_agent_router
    from acp.connection import Connection

    route = build_agent_router(coder)

    async def handle(method, params, is_notification):
        if method != "session/set_model":
            return await route(method, params, is_notification)
        coder.model = params["modelId"]
        return {}

    class Client:
        async def session_update(self, session_id, update):
            update = update.model_dump(by_alias=True, exclude_none=True)
            await connection.send_notification("session/update", {"sessionId": session_id, "update": update})

    coder.client = Client()
    reader, writer = await acp.stdio_streams()
    connection = Connection(handle, writer, reader, listening=False)
    return await connection.main_loop()


if __name__ == "__main__":
    asyncio.run(main())
