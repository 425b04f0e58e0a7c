"""Runs the web server and, beside it in the same process, a worker."""

import signal
import socket
import threading
from contextlib import ExitStack

import uvicorn
from django.db import connections

from designer.asgi import application
from designer.runs.live import live


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        live().close()
        await super().shutdown(sockets)


def serve(listener: socket.socket, *, with_worker: bool) -> None:
    config = uvicorn.Config(
        application,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    # uvicorn raises the signal again once it has stopped. That must not cut the worker's shutdown short.
    server = Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    connections.close_all()
    with ExitStack() as stack:
        if with_worker:
            # A moment later, so that the first page does not wait for Celery and the engine to load.
            starter = threading.Timer(0.3, _start_worker, [stack])
            starter.start()
        server.run([listener])
        if with_worker:
            starter.cancel()
            starter.join()


def _start_worker(stack: ExitStack) -> None:
    from designer.celery import working

    stack.enter_context(working())
