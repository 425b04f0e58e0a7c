"""Published workflows as models, in OpenAI's chat protocol."""

import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Literal

from asgiref.sync import sync_to_async
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from ninja import Field, Router
from pydantic import BaseModel, JsonValue

from designer.accounts.access import WorkspaceRequest
from designer.runs import watching
from designer.runs.api import IDEMPOTENCY_KEY, started_once
from designer.runs.live import live
from designer.runs.models import WORKING, Run, encode
from orchestration.engine.values import as_text
from orchestration.errors import BadInput

from .. import using
from ..models import Publication
from ..streaming import SureWords

router = Router(tags=["OpenAI-compatible"])

# Under the ten minutes after which OpenAI's clients send a request again.
PATIENCE_SECONDS = 570
KEEP_ALIVE_SECONDS = 15
# Clients repeat a request that got a 5xx, which would pay for the run again.
NO_ANSWER = 424
CHANGED_ITS_ANSWER = "The model was cut off, and began again with other words."


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if any(part.type != "text" for part in self.content):
            raise BadInput("A workflow takes only text: no images, sound or files.")
        return "\n".join(part.text for part in self.content)


class StreamOptions(BaseModel):
    include_usage: bool = False


class Chat(BaseModel):
    """Other settings, such as temperature and tools, are ignored: the workflow has its own."""

    model: str = Field(description="A published workflow's name.")
    messages: list[Message] = Field(min_length=1, max_length=10_000)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = 1
    variables: dict[str, JsonValue] = Field({}, description="The workflow's inputs, by name.")


@router.get("/openai/models")
def published_models(request: WorkspaceRequest) -> dict[str, Any]:
    offered = using.on_offer().filter(workspace=request.workspace).defer("pinned")
    return {"object": "list", "data": [_model(publication) for publication in offered]}


@router.get("/openai/models/{name}")
def published_model(request: WorkspaceRequest, name: str) -> dict[str, Any]:
    return _model(using.named(request, name))


@router.post("/openai/chat/completions")
def published_chat(
    request: WorkspaceRequest, body: Chat, key: str | None = IDEMPOTENCY_KEY
) -> HttpResponseBase:
    publication = using.named(request, body.model)
    # A system message would be a way round the workflow's own instructions.
    said = [message for message in body.messages if message.role in ("user", "assistant")]
    if not said or said[-1].role != "user":
        raise BadInput("The last message must be the user's.")
    earlier = [{"role": message.role, "content": message.text} for message in said[:-1] if message.text]
    run = started_once(
        request,
        key,
        body,
        lambda: using.start(publication, request.user, said[-1].text, body.variables, earlier=earlier),
    )
    head = {"id": f"chatcmpl-{run.id}", "created": int(run.created_at.timestamp()), "model": body.model}
    headers = {"X-Callsheet-Run": str(run.id), "X-Should-Retry": "false"}
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        events = _as_they_come(_events(run, SureWords(publication.spec), head, with_usage))
        headers |= {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(events, content_type="text/event-stream", headers=headers)
    watching.until_settled(run, PATIENCE_SECONDS)
    answer = using.answer_of(run)
    if not answer.is_final:
        return HttpResponse(encode(_error(answer)), "application/json", NO_ANSWER, headers=headers)
    message = {"role": "assistant", "content": as_text(answer.output)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    completion = {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(run)}
    return HttpResponse(encode(completion), "application/json", headers=headers)


def _events(run: Run, words: SureWords, head: dict[str, Any], with_usage: bool) -> Iterator[str]:
    """Yields at least once a second, if only an empty string, so that a caller who hangs up is noticed."""
    head = {**head, "object": "chat.completion.chunk"}

    def chunk(finish_reason: str | None = None, **delta: str) -> str:
        return _event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    yield chunk(role="assistant", content="")
    after, cursor, spoke_at = 0, "", time.monotonic()
    while run.status in WORKING and not live().closed:
        try:
            news = watching.news(run, after, cursor)
        except Http404:
            yield _event({"error": {"message": "This run was deleted."}})
            return
        after, cursor, run.status = (
            max([after, *(e["seq"] for e in news["events"])]),
            news["text"],
            news["status"],
        )
        text = words.take(news)
        if text or time.monotonic() - spoke_at > KEEP_ALIVE_SECONDS:
            spoke_at = time.monotonic()
            yield chunk(content=text) if text else ": working\n\n"
        else:
            yield ""
    answer = using.answer_of(run)
    rest = words.rest_of(as_text(answer.output)) if answer.is_final else None
    if rest is None:
        yield _event(_error(answer))
        return
    yield chunk(content=rest) + chunk("stop")
    if with_usage:
        yield _event({**head, "choices": [], "usage": _usage(run)})
    yield "data: [DONE]\n\n"


async def _as_they_come(events: Iterator[str]) -> AsyncIterator[str]:
    """Django would read a plain iterator to its end before it sent anything."""
    while (event := await sync_to_async(lambda: next(events, None))()) is not None:
        yield event


def _event(data: dict[str, Any]) -> str:
    return f"data: {encode(data)}\n\n"


def _error(answer: using.Answer) -> dict[str, Any]:
    run = answer.run
    where = "" if run.is_resumable else f" Get the answer from /api/v1/published-runs/{run.id}."
    message = (answer.why_not or CHANGED_ITS_ANSWER) + where
    return {"error": {"message": message, "type": "no_answer", "code": run.status, "run": str(run.id)}}


def _usage(run: Run) -> dict[str, int]:
    prompt, completion = using.tokens_of(run)
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}


def _model(publication: Publication) -> dict[str, Any]:
    created = int(publication.published_at.timestamp())
    return {"id": publication.name, "object": "model", "created": created, "owned_by": "callsheet"}
