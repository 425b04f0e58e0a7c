"""Tells whether a server or a worker is using the data folder. Each holds a lock for as long as it lives."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from filelock import FileLock, Timeout

from orchestration.errors import BadInput


@contextmanager
def present() -> Iterator[None]:
    path = settings.DATA_FOLDER / "running" / f"{uuid.uuid4().hex}.lock"
    with FileLock(path):
        yield
    path.unlink(missing_ok=True)


def require_nobody() -> None:
    for path in settings.DATA_FOLDER.glob("running/*.lock"):
        try:
            FileLock(path).acquire(blocking=False).lock.release()
        except Timeout:
            raise BadInput(f"Callsheet is running on {settings.DATA_FOLDER}. Stop it first.") from None
        path.unlink(missing_ok=True)
