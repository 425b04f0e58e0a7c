"""An environment for each framework, under .cache. Run: python -m tests.frameworks.environments [--pin]"""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from orchestration.formats.frameworks.targets import EXTRAS, TARGETS

HOME = Path(__file__).parents[2] / ".cache" / "frameworks"
PINS = Path(__file__).parent / "pins"
UV = [find_uv_bin(), "--quiet"]


def python_of(target):
    return HOME / target / "bin" / "python"


def packages_of(target):
    return [*TARGETS[target].packages, *EXTRAS.values()]


def pin(target):
    """Fixes what the frameworks themselves depend on, so that somebody's release cannot break the suite."""
    resolve = [
        "pip",
        "compile",
        "-",
        "--universal",
        "--python-version",
        "3.11",
        "--no-header",
        "--no-annotate",
    ]
    wanted = "\n".join(packages_of(target))
    subprocess.run(
        [*UV, *resolve, "--upgrade", "-o", PINS / f"{target}.txt"], input=wanted, text=True, check=True
    )


def install(target):
    if not python_of(target).exists():
        subprocess.run([*UV, "venv", "--python", sys.executable, HOME / target], check=True)
    options = ["--compile-bytecode", "--python", python_of(target), "-c", PINS / f"{target}.txt"]
    subprocess.run([*UV, "pip", "install", *options, *packages_of(target)], check=True)


if __name__ == "__main__":
    for name in TARGETS:
        if "--pin" in sys.argv:
            pin(name)
        print(f"Installing {TARGETS[name].label}", flush=True)
        install(name)
