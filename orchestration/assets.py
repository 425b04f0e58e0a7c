"""Finds the files that ship beside the code: in a checkout at its top, in a wheel under designer/bundled."""

import zlib
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parent.parent
Name = Literal["static", "templates", "fixtures"]


def folder(name: Name) -> Path:
    # Another package may have left a top-level "static" in site-packages, so ask where this one lives.
    installed = ROOT / "designer" / "bundled" / name
    return installed if installed.is_dir() else ROOT / name


def fingerprint(name: Name) -> str:
    files = sorted(path for path in folder(name).rglob("*") if path.is_file())
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in files)):08x}"
