"""Reads the CALLSHEET_ settings. A malformed one stops the program at start, and says which."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path

import platformdirs

from orchestration.errors import BadInput

KEY_FILE = "secret.key"


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def number(name: str, default: int, *, least: int = 1) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < least:
        raise BadInput(f"{name} must be a whole number of at least {least}, not “{value}”.")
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


def has_key() -> bool:
    return bool(text("CALLSHEET_SECRET_KEY")) or (data_folder() / KEY_FILE).exists()


def secret_key(folder: Path) -> str:
    """The key that signs sessions and encrypts stored keys. It is made on first use."""
    if given := text("CALLSHEET_SECRET_KEY"):
        return given
    path = folder / KEY_FILE
    try:
        if not path.exists():
            from filelock import FileLock

            # Two processes that start together must agree on one key.
            with FileLock(folder / "starting.lock"):
                if not path.exists():
                    store_key(path, secrets.token_urlsafe(48))
        return path.read_text().strip()
    except OSError as error:
        raise BadInput(f"Cannot use {path}: {error.strerror}.") from None


def store_key(path: Path, key: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(key)
    put_in_place(Path(draft.name), path)


def put_in_place(draft: Path, path: Path) -> None:
    """So that nobody reads half of the file, even after a power cut."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    shutil.move(draft, path)
