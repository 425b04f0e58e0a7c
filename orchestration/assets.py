"""Finds the files that ship beside the code: in a checkout at its top, in a wheel under designer/bundled."""

from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parent.parent


def folder(name: Literal["static", "templates", "fixtures"]) -> Path:
    # Another package may have left a top-level "static" in site-packages, so ask where this one lives.
    installed = ROOT / "designer" / "bundled" / name
    return installed if installed.is_dir() else ROOT / name
