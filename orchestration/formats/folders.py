"""Where a workflow's files come from: a folder on disk, or an upload. No name leads outside it."""

import io
import posixpath
import re
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from orchestration.errors import BadInput

from .reading import (
    MAX_DEPTH,
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_TOTAL_BYTES,
    MEGABYTE,
    BadFile,
    decode,
    require_size,
)

CLUTTER = re.compile(r"(^|/)(__MACOSX|\.git|\.venv|node_modules|__pycache__|\.DS_Store|\._[^/]*)(/|$)")


def normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def leaves(name: str) -> bool:
    return bool(re.match(r"/|[A-Za-z]:|\.\.(/|$)", normal(name)))


class Folder(ABC):
    remedy: str

    @abstractmethod
    def holds(self, name: str) -> bool: ...

    @abstractmethod
    def content(self, name: str) -> bytes: ...

    def text(self, name: str) -> str:
        return decode(self.content(name), name)

    def find(self, name: str, beside: str, *, from_top: bool = False) -> str | None:
        """The path, from the top of the folder, of the file that the file `beside` calls `name`.

        Paths are often written from a folder higher up, and browsers upload files without their
        folders, so leading folders that are not there are passed over.
        """
        near = posixpath.dirname(beside)
        nearby = normal(posixpath.join(near, normal(name)))
        if leaves(nearby) or (leaves(name) and not name.startswith("..")):
            raise _outside(name)
        parts = normal(name).split("/")
        tails = ["/".join(parts[start:]) for start in range(len(parts))][:MAX_DEPTH]
        folders = [near, *(str(folder) for folder in PurePosixPath(near).parents)]
        candidates = [normal(posixpath.join(folder, tail)) for tail in tails for folder in folders]
        first = [tails[0]] if from_top else []
        return next((path for path in first + candidates if not leaves(path) and self.holds(path)), None)

    def require(self, name: str, beside: str, *, from_top: bool = False) -> str:
        if found := self.find(name, beside, from_top=from_top):
            return found
        raise BadInput(f"The file “{name}” was not found. {self.remedy}")


class Disk(Folder):
    remedy = "Put it in the workflow's folder, or name the folder that it is in with --workdir."

    def __init__(self, roots: Sequence[Path]) -> None:
        self.roots = [root.resolve() for root in roots]
        self.bytes_read = 0

    def _path(self, name: str) -> Path | None:
        for root in self.roots:
            try:
                path = (root / name).resolve(strict=True)
            except (OSError, RuntimeError, ValueError):
                continue
            if not any(path.is_relative_to(allowed) for allowed in self.roots):
                raise _outside(name)
            if path.is_file():
                return path
        return None

    def holds(self, name: str) -> bool:
        return self._path(name) is not None

    def content(self, name: str) -> bytes:
        content = read_bytes(self._path(name) or self.roots[0] / name)
        self.bytes_read += len(content)
        _require_total(self.bytes_read)
        return content


class Upload(Folder):
    remedy = "Import it together with the workflow, or import a zip of the whole folder."

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files: dict[str, bytes] = {}
        total = 0
        for given, content in files.items():
            for name, data in _unzipped(given, content) if is_zip(content) else [(given, content)]:
                if leaves(name):
                    raise BadFile("This path leads outside the upload.", file=name)
                require_size(len(data), name)
                total += len(data)
                _require_total(total)
                if self.files.setdefault(normal(name), data) != data:
                    raise BadFile("Two different files have this name. Leave one out.", file=name)
                if len(self.files) > MAX_FILES:
                    raise BadFile(f"An import can hold at most {MAX_FILES:,} files.")

    def holds(self, name: str) -> bool:
        return name in self.files

    def content(self, name: str) -> bytes:
        return self.files[name]


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise BadFile("There is no such file.", file=str(path)) from None
    except OSError as error:
        raise BadFile(f"This cannot be read: {error.strerror}.", file=str(path)) from None
    require_size(len(content), path.name)
    return content


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _unzipped(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [
                item for item in archive.infolist() if not (item.is_dir() or CLUTTER.search(item.filename))
            ]
            _require_total(sum(member.file_size for member in members))
            for member in members:
                require_size(member.file_size, member.filename)
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile  # The other methods unpack without a bound.
                with archive.open(member) as file:
                    yield member.filename, file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError):
        problem = "This zip is damaged, locked with a password or packed in an unusual way. Zip it again."
        raise BadFile(problem, file=name) from None


def _require_total(size: int) -> None:
    if size > MAX_TOTAL_BYTES:
        raise BadFile(f"Together these files are larger than the limit of {MAX_TOTAL_BYTES // MEGABYTE} MB.")


def _outside(name: str) -> BadInput:
    return BadInput(f"“{name}” is outside the workflow's folder. Copy the file into that folder.")
