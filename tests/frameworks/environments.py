"""An environment for each framework, under .cache. Run: python -m tests.frameworks.environments"""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from orchestration.formats.frameworks.targets import EXTRAS, TARGETS

HOME = Path(__file__).parents[2] / ".cache" / "frameworks"


def python_of(target):
    return HOME / target / "bin" / "python"


def install(target):
    uv = [find_uv_bin(), "--quiet"]
    if not python_of(target).exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, HOME / target], check=True)
    packages = [*TARGETS[target].packages, *EXTRAS.values()]
    subprocess.run(
        [*uv, "pip", "install", "--compile-bytecode", "--python", python_of(target), *packages], check=True
    )


if __name__ == "__main__":
    for name in TARGETS:
        print(f"Installing {TARGETS[name].label}", flush=True)
        install(name)
