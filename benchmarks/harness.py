"""What the benchmarks share: the peers' environments, the stand-in model, choosing rows, and tables."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache" / "bench"
PINS = ROOT / "benchmarks" / "pins"

# No program under test gets a real key, a proxy or a place to report to.
_WITHHELD = ("OPENAI_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "AUTOGENSTUDIO_", "CALLSHEET_")
QUIET = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(_WITHHELD) and not name.upper().endswith(("_API_KEY", "_PROXY"))
} | {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "AUTOGEN_DISABLE_RUNTIME_TRACING": "true",
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "CALLSHEET_OLLAMA_URL": "off",
}


def python_of(peer: str) -> Path:
    """The interpreter of a peer's own environment, which is installed when its pins have changed."""
    pins, folder = PINS / f"{peer}.txt", CACHE / peer
    python, installed = folder / "bin" / "python", folder / pins.name
    if not installed.exists() or installed.read_text() != pins.read_text():
        progress(f"Installing {peer} in {folder.relative_to(ROOT)}")
        uv = [find_uv_bin(), "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "sync", "--compile-bytecode", "--python", python, pins], check=True)
        installed.write_text(pins.read_text())
    return python


def pinned(peer: str) -> str:
    """The versions that were asked for, from the first line of a peer's pins."""
    return (PINS / f"{peer}.txt").read_text().removeprefix("# ").partition(",")[0]


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder on the project's disk: the system's temporary one may be in memory, where syncing is free."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="scratch-") as folder:
        yield Path(folder)


@contextmanager
def running(*command: object, **options) -> Iterator[subprocess.Popen[str]]:
    """A process that lasts as long as the block."""
    options = {"cwd": ROOT, "env": QUIET, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE} | options
    with subprocess.Popen([str(part) for part in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def arguments(doc: str, rows: Iterable[str], repeats: int) -> argparse.ArgumentParser:
    """A command line that takes rows and --repeats."""
    known = list(rows)

    def row(name: str) -> str:
        if name not in known:
            raise argparse.ArgumentTypeError(f"{name} is not one of: {', '.join(known)}")
        return name

    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", type=row, default=known, help=f"any of: {', '.join(known)}")
    parser.add_argument("--repeats", type=int, default=repeats, help="samples for each median")
    return parser


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def figure(value: float, unit: str = "") -> str:
    """Three significant digits, without an exponent."""
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")
    return f"{digits} {unit}".strip()


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> None:
    print(f"## {title}\n")
    for row in [head, ["---"] * len(head), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(f"\n{note}\n" if note else "", flush=True)


def machine() -> str:
    return (
        f"{os.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the end."
    )
