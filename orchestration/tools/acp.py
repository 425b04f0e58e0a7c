"""One session with a coding agent, over the Agent Client Protocol's official SDK."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict, cast

from acp import PROTOCOL_VERSION, Client, RequestError, connect_to_agent, schema
from acp.core import ClientSideConnection
from pydantic import ValidationError

from orchestration.errors import Failure
from orchestration.llm.types import OnText

from . import processes
from .processes import MAX_OUTPUT_BYTES, Launch

START_SECONDS = 60.0
Permit = Callable[[str, str], Awaitable[bool]]
"""Asks a person whether the agent may do something, given its title and its detail."""

_NO_SUCH_METHOD = RequestError.method_not_found("").code
_NOT_SIGNED_IN = RequestError.auth_required().code
_UNFINISHED = {
    "max_tokens": "ran out of tokens",
    "max_turn_requests": "reached its own limit on turns",
    "refusal": "refused the task",
    "cancelled": "gave up",
}


class Work(TypedDict):
    text: str
    thinking: str
    # The titles of the tools that it used, in order.
    actions: list[str]
    # In dollars, if the agent reports it.
    cost: float | None


class _Desk:
    """What the agent can ask of us. Files are confined to its folder."""

    def __init__(self, folder: Path, permit: Permit, on_text: OnText) -> None:
        self.folder, self.permit, self.on_text = folder.resolve(), permit, on_text
        self.said: dict[str, list[str]] = {"text": [], "thinking": []}
        self.size = 0
        self.titles: dict[str, str] = {}
        self.cost: float | None = None
        self.one_question = asyncio.Lock()
        # The SDK would turn an error in one of these methods into a reply, and carry on.
        self.interrupted: asyncio.Future[BaseException] = asyncio.Future()

    def _interrupt(self, error: BaseException) -> None:
        if not self.interrupted.done():
            self.interrupted.set_result(error)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._say("text", text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._say("thinking", text)
            case schema.ToolCallStart() | schema.ToolCallProgress() if update.title:
                self.titles[update.tool_call_id] = update.title
                if self.said["text"] and not self.said["text"][-1].endswith("\n"):
                    self._say("text", "\n\n")
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")):
                self.cost = amount

    def _say(self, kind: Any, text: str) -> None:
        self.size += len(text)
        if self.size > MAX_OUTPUT_BYTES:
            self._interrupt(Failure(f"The coding agent said more than {MAX_OUTPUT_BYTES // 10**6} MB."))
        elif text:
            self.said[kind].append(text)
            self.on_text(kind, text)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        title = tool_call.title or self.titles.get(tool_call.tool_call_id) or "Use a tool"
        wanted = "reject_once"
        try:
            async with self.one_question:
                if await self.permit(title, _detail(tool_call)):
                    wanted = "allow_once"
        except Exception as error:
            self._interrupt(error)
        # One answer covers one action, so an "always" is never chosen.
        for option in options:
            if option.kind == wanted:
                allowed = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=allowed)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def read_text_file(
        self, session_id: str, path: str, line: int | None = None, limit: int | None = None, **_: Any
    ) -> schema.ReadTextFileResponse:
        file = self._confined(path)
        if not file.is_file():
            raise RequestError.resource_not_found(path)
        if file.stat().st_size > MAX_OUTPUT_BYTES:
            raise RequestError.invalid_params({"details": f"{path} is too large to read."})
        lines = (await asyncio.to_thread(file.read_bytes)).splitlines(keepends=True)
        return schema.ReadTextFileResponse(
            content=b"".join(lines[max((line or 1) - 1, 0) :][:limit]).decode()
        )

    async def write_text_file(self, session_id: str, path: str, content: str, **_: Any) -> None:
        file = self._confined(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        await asyncio.to_thread(file.write_bytes, content.encode())

    def _confined(self, path: str) -> Path:
        file = (self.folder / path).resolve()
        if not file.is_relative_to(self.folder) or ".git" in map(
            str.lower, file.relative_to(self.folder).parts
        ):
            raise RequestError(
                -32602, f"{path} is outside the files of this step, which are in {self.folder}."
            )
        return file


def _detail(call: schema.ToolCallUpdate) -> str:
    """Exactly what the agent means to do, for the person who decides."""
    given = call.raw_input if isinstance(call.raw_input, dict) else {"input": call.raw_input}
    parts = [f"{name}: {value}" for name, value in given.items() if value is not None]
    parts += [
        f"{change.path}:\n{change.new_text}"
        for change in call.content or []
        if isinstance(change, schema.FileEditToolCallContent)
    ]
    return "\n".join(parts or [place.path for place in call.locations or []])


async def converse(launch: Launch, prompt: str, model: str, permit: Permit, on_text: OnText) -> Work:
    desk = _Desk(launch.folder, permit, on_text)
    async with (
        processes.started(launch) as running,
        connect_to_agent(cast(Client, desk), running.stdin, running.stdout) as agent,
    ):
        talk = asyncio.create_task(_talk(agent, launch, prompt, model))
        try:
            ends: list[asyncio.Future[Any]] = [talk, desk.interrupted]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if desk.interrupted.done():
                raise desk.interrupted.result()
            talk.result()
        except RequestError as error:
            raise Failure(f"The coding agent “{running.name}” {_refusal(error)}") from None
        except ConnectionError:
            await running.wait_for_end(1)
            raise Failure(f"The coding agent {running.last_words()}") from None
        except (TimeoutError, ValidationError):
            raise Failure(
                f"“{running.name}” does not answer as an ACP adapter does. Check the command."
            ) from None
        finally:
            talk.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await talk
    text, thinking = ("".join(desk.said[kind]).strip() for kind in ("text", "thinking"))
    return Work(text=text, thinking=thinking, actions=list(desk.titles.values()), cost=desk.cost)


async def _talk(agent: ClientSideConnection, launch: Launch, prompt: str, model: str) -> None:
    files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
    async with asyncio.timeout(START_SECONDS):
        await agent.initialize(
            protocol_version=PROTOCOL_VERSION,
            client_capabilities=schema.ClientCapabilities(fs=files),
            client_info=schema.Implementation(name="Callsheet", version="1"),
        )
        session = await agent.new_session(cwd=str(launch.folder))
        if model:
            await _choose_model(agent, session, model)
    reply = await agent.prompt(
        session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=prompt)]
    )
    if reply.stop_reason in _UNFINISHED:
        raise Failure(f"The coding agent {_UNFINISHED[reply.stop_reason]} before it finished.")


async def _choose_model(agent: ClientSideConnection, session: schema.NewSessionResponse, model: str) -> None:
    for setting in session.config_options or []:
        if isinstance(setting, schema.SessionConfigOptionSelect) and "model" in (
            setting.category,
            setting.id,
        ):
            choices: list[Any] = [
                choice for entry in setting.options for choice in getattr(entry, "options", [entry])
            ]
            for choice in choices:
                if model.casefold() in (choice.value.casefold(), choice.name.casefold()):
                    await agent.set_config_option(
                        config_id=setting.id, session_id=session.session_id, value=choice.value
                    )
                    return
            offered = ", ".join(choice.value for choice in choices)
            raise Failure(f"The coding agent has no model called “{model}”. It has: {offered}.")
    try:
        # claude-code-acp takes its model by this earlier method, for which the SDK has no call.
        await agent._conn.send_request(
            "session/set_model", {"sessionId": session.session_id, "modelId": model}
        )
    except RequestError as error:
        if error.code != _NO_SUCH_METHOD:
            raise
        raise Failure("This coding agent does not let its model be chosen. Leave its model empty.") from None


def _refusal(error: RequestError) -> str:
    if error.code == _NOT_SIGNED_IN:
        return "is not signed in. Sign in with its own command on this computer, then resume."
    details = error.data.get("details") if isinstance(error.data, dict) else None
    return f"failed: {details or error}"
