"""Loopback servers that speak a provider's own wire format, and refuse what that provider refuses.

They play the same scripts as ScriptedServer. `refused` lists the requests that broke a provider's rule.
"""

import asyncio
import base64
import hashlib
import json
import re
from itertools import pairwise

from aiohttp import web

from .scripted import Asked, ScriptedServer, error, pieces

KEY = "provider-key-0123456789"


class RuleBroken(Exception):
    pass


def refuse(broken, words):
    if broken:
        raise RuleBroken(words)


def signature(text):
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


class Native(Asked):
    """A request in a provider's format. Its server fills in what scripts look at."""

    system = text = last = ""
    tools = ()


class ProviderServer(ScriptedServer):
    chat_path = list_path = ""

    def __init__(self, script=(), *, key=KEY, base=""):
        super().__init__(script, key=key, base=base, listed=(self.model,))
        self.refused = []

    async def handle(self, request):
        if self.key and self.key_in(request) != self.key:
            return self.wrong_key()
        if request.path == self.list_path:
            return web.json_response(self.listing())
        if not re.fullmatch(self.chat_path, request.path):
            return web.Response(status=404, text="404 page not found")
        asked = Native(json.loads(await request.read()))
        asked.headers, asked.path, asked.text = request.headers, request.path_qs, json.dumps(asked)
        self.calls += 1
        self.requests.append(asked)
        try:
            self.check(asked)
        except RuleBroken as broken:
            self.refused.append(str(broken))
            return web.json_response(self.complaint(400, str(broken)), status=400)
        reply = self._reply_to(asked)
        if reply.status != 200:
            body = self.complaint(reply.status, reply.body["error"]["message"])
            return web.json_response(body, status=reply.status, headers=reply.headers)
        read, written = reply.tokens or (20, 10)
        self.input_tokens += read
        self.output_tokens += written
        try:
            return await self._answer(request, asked, reply, read, written)
        except asyncio.CancelledError:
            self.closed += 1
            raise

    async def _answer(self, request, asked, reply, read, written):
        if not (asked.get("stream") or "streamGenerateContent" in request.path):
            return web.json_response(self.whole(asked, reply, read, written))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for sent, line in enumerate(self.streamed(asked, reply, read, written)):
            if reply.hold and sent == reply.hold_after_chunks:
                await reply.hold.keep()
            if sent == reply.break_after_chunks:
                request.transport.close()
                break
            await response.write(line.encode())
        return response


class AnthropicServer(ProviderServer):
    kind, model = "anthropic", "claude-sonnet-4-5"
    chat_path, list_path = "/v1/messages", "/v1/models"

    def key_in(self, request):
        return request.headers.get("x-api-key")

    def wrong_key(self):
        return web.json_response(self.complaint(401, "invalid x-api-key"), status=401)

    def listing(self):
        return {"data": [{"type": "model", "id": self.model}], "has_more": False}

    def complaint(self, status, words):
        kinds = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
        return {
            "type": "error",
            "error": {"type": kinds.get(status, "invalid_request_error"), "message": words},
        }

    def check(self, asked):
        asked.system = json.dumps(asked.get("system", ""))
        asked.tools = [tool["name"] for tool in asked.get("tools", [])]
        thinking = asked.get("thinking", {}).get("type") == "enabled"
        forced = asked.get("tool_choice", {}).get("type") in ("any", "tool")
        refuse("max_tokens" not in asked, "max_tokens: Field required")
        refuse(thinking and forced, "Thinking may not be enabled when tool_choice forces tool use.")
        refuse(
            thinking and asked.get("temperature", 1) != 1,
            "`temperature` may only be set to 1 when thinking is enabled.",
        )
        refuse(
            "temperature" in asked and "top_p" in asked,
            "`temperature` and `top_p` cannot both be specified for this model. Please use only one.",
        )
        refuse(asked.messages[-1]["role"] != "user", "The conversation must end with a user message.")
        waiting = set()
        for message in asked.messages:
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            refuse(not blocks, "all messages must have non-empty content")
            answered = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
            refuse(
                answered != waiting, "Each `tool_use` block must have a `tool_result` in the next message."
            )
            waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
            refuse(
                waiting and not asked.tools, "Requests which include `tool_use` blocks must define `tools`."
            )
            refuse(any(not re.fullmatch(r"[\w-]+", used) for used in waiting), "tool_use.id: bad pattern")
            refuse(
                thinking and waiting and blocks[0]["type"] != "thinking",
                "Expected `thinking` or `redacted_thinking`, but found `tool_use`.",
            )
            for block in blocks:
                refuse(
                    block["type"] == "text" and not block["text"].strip(),
                    "text content blocks must contain non-whitespace text",
                )
                refuse(
                    block["type"] == "thinking" and block.get("signature") != signature(block["thinking"]),
                    "Invalid `signature` in `thinking` block",
                )

    def whole(self, asked, reply, read, written):
        blocks = []
        if reply.thinking:
            blocks.append(
                {"type": "thinking", "thinking": reply.thinking, "signature": signature(reply.thinking)}
            )
        if reply.text:
            blocks.append({"type": "text", "text": reply.text})
        for place, (name, given) in enumerate(reply.calls):
            blocks.append(
                {
                    "type": "tool_use",
                    "id": f"toolu_{self.calls}_{place}",
                    "name": name,
                    "input": json.loads(given),
                }
            )
        return {
            "id": f"msg_{self.calls}",
            "type": "message",
            "role": "assistant",
            "model": asked["model"],
            "content": blocks,
            "stop_reason": "tool_use" if reply.calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": read, "output_tokens": written},
        }

    def streamed(self, asked, reply, read, written):
        def event(kind, **fields):
            return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

        message = self.whole(asked, reply, read, 1)
        yield event("message_start", message=message | {"content": [], "stop_reason": None})
        for index, block in enumerate(message["content"]):
            empty, kind, field, text = {
                "text": ({"text": ""}, "text_delta", "text", reply.text),
                "thinking": ({"thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.thinking),
                "tool_use": (
                    {"input": {}},
                    "input_json_delta",
                    "partial_json",
                    json.dumps(block.get("input")),
                ),
            }[block["type"]]
            yield event("content_block_start", index=index, content_block=block | empty)
            for piece in pieces(text, reply.chunk_size):
                yield event("content_block_delta", index=index, delta={"type": kind, field: piece})
            if signed := block.get("signature"):
                yield event(
                    "content_block_delta", index=index, delta={"type": "signature_delta", "signature": signed}
                )
            yield event("content_block_stop", index=index)
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield event("message_delta", delta=ending, usage={"output_tokens": written})
        yield event("message_stop")


class GeminiServer(ProviderServer):
    kind, model = "gemini", "gemini-3-flash-preview"
    chat_path, list_path = r"/v1beta/models/[\w.-]+:(streamG|g)enerateContent", "/v1beta/models"

    def key_in(self, request):
        return request.headers.get("x-goog-api-key") or request.query.get("key")

    def wrong_key(self):
        return web.json_response(
            self.complaint(400, "API key not valid. Please pass a valid API key."), status=400
        )

    def listing(self):
        methods = {self.model: "generateContent", "text-similarity": "embedContent"}
        return {
            "models": [
                {"name": f"models/{name}", "supportedGenerationMethods": [use]}
                for name, use in methods.items()
            ]
        }

    def complaint(self, status, words):
        return {"error": {"code": status, "message": words, "status": "INVALID_ARGUMENT"}}

    def check(self, asked):
        def either(part, snake):
            return part.get(snake) or part.get(re.sub("_(.)", lambda found: found[1].upper(), snake))

        asked.system = json.dumps(either(asked, "system_instruction") or "")
        declared = [
            one for tool in asked.get("tools", []) for one in either(tool, "function_declarations") or []
        ]
        asked.tools = [function["name"] for function in declared]
        refuse(
            declared
            and either(asked.get("generationConfig", {}), "response_mime_type") == "application/json",
            "Function calling with a response mime type: 'application/json' is unsupported",
        )
        refuse(asked["contents"][-1].get("role") == "model", "Requests must end with a user role.")
        waiting = 0
        for content in asked["contents"]:
            parts = content["parts"]
            refuse(
                not parts or any(part.get("text") == "" for part in parts),
                "contents.parts must not be empty.",
            )
            refuse(
                sum(bool(either(part, "function_response")) for part in parts) != waiting,
                "The number of function response parts must equal the number of function call parts.",
            )
            calls = [part for part in parts if either(part, "function_call")]
            waiting = len(calls)
            # Stricter than Gemini, which also takes a placeholder: a lost signature must fail a test.
            refuse(
                calls
                and either(calls[0], "thought_signature")
                != signature(either(calls[0], "function_call")["name"]),
                "Function call is missing a thought_signature in functionCall parts.",
            )

    def _parts(self, reply, size):
        parts = [{"text": piece, "thought": True} for piece in pieces(reply.thinking, size)]
        parts += [{"text": piece} for piece in pieces(reply.text, size)]
        for place, (name, given) in enumerate(reply.calls):
            signed = {} if place else {"thoughtSignature": signature(name)}
            parts.append({"functionCall": {"name": name, "args": json.loads(given)}} | signed)
        return parts

    def _response(self, parts, read, written, **ending):
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **ending}],
            "usageMetadata": {
                "promptTokenCount": read,
                "candidatesTokenCount": written,
                "totalTokenCount": read + written,
            },
            "modelVersion": self.model,
        }

    def whole(self, asked, reply, read, written):
        return self._response(self._parts(reply, 10**6), read, written, finishReason="STOP")

    def streamed(self, asked, reply, read, written):
        for part in self._parts(reply, reply.chunk_size):
            yield f"data: {json.dumps(self._response([part], read, 1))}\r\n\r\n"
        last = self._response([{"text": ""}], read, written, finishReason="STOP")
        yield f"data: {json.dumps(last)}\r\n\r\n"


class OllamaServer(ProviderServer):
    kind, model = "ollama", "llama3.2"
    chat_path, list_path = "/api/chat", "/api/tags"

    def __init__(self, script=(), *, has_tools=True):
        super().__init__(script, key=None)
        self.has_tools = has_tools

    def listing(self):
        return {"models": [{"name": name, "model": name} for name in self.listed]}

    def complaint(self, status, words):
        return {"error": words}

    def check(self, asked):
        asked.system = Asked(asked).system
        asked.tools = Asked(asked).tools
        refuse(asked.tools and not self.has_tools, f"library/{asked['model']}:latest does not support tools")
        for message in asked.messages:
            for made in message.get("tool_calls") or []:
                refuse(
                    not isinstance(made["function"]["arguments"], dict),
                    "cannot unmarshal string into arguments",
                )

    def _reply_to(self, asked):
        return (
            super()._reply_to(asked)
            if asked["model"] in self.listed
            else error(404, message=f"model '{asked['model']}' not found")
        )

    def _line(self, message, **ending):
        head = {"model": self.model, "created_at": "2026-01-01T00:00:00Z"}
        return head | {
            "message": {"role": "assistant", "content": ""} | message,
            "done": bool(ending),
            **ending,
        }

    def _calls(self, reply):
        return [{"function": {"name": name, "arguments": json.loads(given)}} for name, given in reply.calls]

    def whole(self, asked, reply, read, written):
        message = {"content": reply.text, "thinking": reply.thinking, "tool_calls": self._calls(reply)}
        message = {name: value for name, value in message.items() if value}
        return self._line(message, done_reason="stop", prompt_eval_count=read, eval_count=written)

    def streamed(self, asked, reply, read, written):
        messages = [{"thinking": piece} for piece in pieces(reply.thinking, reply.chunk_size)]
        messages += [{"content": piece} for piece in pieces(reply.text, reply.chunk_size)]
        messages += [{"tool_calls": [made]} for made in self._calls(reply)]
        for message in messages:
            yield json.dumps(self._line(message)) + "\n"
        yield (
            json.dumps(self._line({}, done_reason="stop", prompt_eval_count=read, eval_count=written)) + "\n"
        )


class MistralServer(ScriptedServer):
    """OpenAI's format, with Mistral's rules of order."""

    kind, model = "mistral", "mistral-small-latest"
    always_counts = True

    def __init__(self, script=()):
        super().__init__(script, key=KEY, listed=(self.model,))
        self.refused = []

    def _reply_to(self, asked):
        roles = [message["role"] for message in asked.messages]
        try:
            refuse(
                roles[-1] not in ("user", "tool"),
                "Expected last role User or Tool for serving but got assistant",
            )
            for before, after in pairwise(roles):
                misplaced = (before, after) in (("tool", "user"), ("tool", "system"), ("assistant", "system"))
                refuse(misplaced, f"Unexpected role '{after}' after role '{before}'")
            for message in asked.messages:
                unknown = message.keys() - {"role", "content", "tool_calls", "tool_call_id", "name", "prefix"}
                refuse(unknown, f"{unknown}: Extra inputs are not permitted")
                refuse(
                    message["role"] == "assistant"
                    and not (message.get("content") or message.get("tool_calls")),
                    "Assistant message must have either content or tool_calls, but not none.",
                )
                for made in message.get("tool_calls") or []:
                    refuse(
                        not re.fullmatch(r"[a-zA-Z0-9]{9}", made["id"]),
                        "Tool call id must be a-z, A-Z, 0-9, with a length of 9.",
                    )
        except RuleBroken as broken:
            self.refused.append(str(broken))
            return error(400, message=str(broken))
        return super()._reply_to(asked)

    def call_id(self, number, place):
        return f"m{number:05}{place:03}"


class OpenAIServer(ScriptedServer):
    """The scripted server, reached through litellm."""

    kind, model = "openai", "gpt-4o-mini"

    def __init__(self, script=()):
        super().__init__(script, key=KEY, listed=(self.model,))
        self.refused = []
