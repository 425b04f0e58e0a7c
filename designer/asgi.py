"""The web application, behind limits on the size of a request and on how many are worked on at once."""

import json
import os
import warnings
from typing import Any

import django
from django.conf import settings

from designer.handler import Handler
from designer.turns import Turn

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "designer.settings")
django.setup(set_prefix=False)
django_application = Handler()
# Said of static files, which are small enough to be read whole.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")


class TooLarge(Exception):
    pass


async def application(scope: Any, receive: Any, send: Any) -> None:
    """Django would spool a whole upload to disk before it looked at its size, or at who sent it."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    received = 0
    turn = Turn(scope["method"])

    async def counted() -> Any:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise TooLarge
        # Only once the body is here, so that a slow sender holds up nobody.
        is_whole = message["type"] == "http.request" and not message.get("more_body")
        if is_whole and scope["path"].startswith("/api/"):
            await turn.begin()
        return message

    try:
        if int(dict(scope.get("headers", ())).get(b"content-length", 0)) > limit:
            raise TooLarge
        await django_application(scope, counted, send)
    except TooLarge:
        detail = (
            f"A request can be at most {limit // 2**20} MB. Send less, or raise CALLSHEET_REQUEST_MEGABYTES."
        )
        headers = [(b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 413, "headers": headers})
        await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})
    finally:
        turn.end()
