"""Runs the web server and, beside it in the same process, a worker."""

import signal
import socket
import threading
from importlib import import_module
from types import ModuleType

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
    if not with_worker:
        server.run([listener])
        return
    # A moment later, so that the first page does not wait for Celery to load.
    starter = threading.Timer(0.3, lambda: _celery().start_worker())
    starter.start()
    try:
        server.run([listener])
    finally:
        starter.cancel()
        starter.join()
        _celery().stop_worker()


def _celery() -> ModuleType:
    return import_module("designer.celery")
