"""Reads the CALLSHEET_ settings. A malformed one stops the program at start, and says which."""

import os
import secrets
import tempfile
from pathlib import Path

import platformdirs

from orchestration.errors import BadInput


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) == 0:
        raise BadInput(f"{name} must be a whole number above zero, not “{value}”.")
    return int(value)


def names(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def data_folder() -> Path:
    default = platformdirs.user_data_dir("callsheet", appauthor=False)
    folder = Path(text("CALLSHEET_DATA", default)).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(
            f"Cannot keep data in {folder}: {error.strerror}. Choose another with --data."
        ) from None
    return folder


def secret_key(folder: Path) -> str:
    """The key that signs sessions and encrypts stored keys. It is made on first use."""
    if given := text("CALLSHEET_SECRET_KEY"):
        return given
    path = folder / "secret.key"
    if not path.exists():
        from filelock import FileLock

        # Two processes that start together must agree on one key, and neither may read half of it.
        with FileLock(folder / "starting.lock"):
            if not path.exists():
                with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
                    draft.write(secrets.token_urlsafe(48))
                    draft.flush()
                    os.fsync(draft.fileno())
                Path(draft.name).replace(path)
    return path.read_text().strip()
