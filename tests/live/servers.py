"""Real Ollama and llama-server with a small real model. `python -m tests.live.servers` sets them up."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.support.app import OPENER, eventually, free_port

HOME = Path(__file__).resolve().parents[2] / ".cache" / "live"
MODEL = "smollm2"
SOURCE = "https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main"
FILES = ("config.json", "generation_config.json", "model.safetensors")
TOKENIZER = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
OLLAMA = HOME / "ollama" / "bin" / "ollama"
LLAMA_SERVER = HOME / "llama" / "bin" / "llama-server"
MANIFESTS = HOME / "store" / "manifests"


def _answers(url):
    try:
        return OPENER.open(url, timeout=5).status == 200
    except OSError:
        return False


@contextmanager
def _serving(command, health, env=None):
    log = HOME / f"{Path(command[0]).name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=subprocess.STDOUT)
    try:
        eventually(lambda: process.poll() is not None or _answers(health), 120)
        assert process.poll() is None, f"It did not start. See {log}."
        yield
    finally:
        process.terminate()
        process.wait()


def _ollama_environment(address):
    store = {"OLLAMA_MODELS": str(HOME / "store"), "HOME": str(HOME)}
    return os.environ | store | {"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}


@contextmanager
def ollama():
    address = f"http://127.0.0.1:{free_port()}"
    with _serving([OLLAMA, "serve"], f"{address}/api/tags", _ollama_environment(address)):
        yield address


@contextmanager
def llama_server():
    """It loads the file that Ollama made of the model."""
    layers = json.loads(next(MANIFESTS.glob(f"*/library/{MODEL}/latest")).read_text())["layers"]
    digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    weights, port = HOME / "store" / "blobs" / digest.replace(":", "-"), free_port()
    command = [LLAMA_SERVER, "--model", weights, "--alias", MODEL, "--port", str(port), "--host", "127.0.0.1"]
    with _serving(
        [*command, "--ctx-size", "4096", "--threads", "1", "--offline"], f"http://127.0.0.1:{port}/health"
    ):
        yield f"http://127.0.0.1:{port}"


def set_up():
    for program, package in ((OLLAMA, "ollama"), (LLAMA_SERVER, "llama.cpp")):
        if not program.exists():
            if not shutil.which("micromamba"):
                sys.exit("The live tests install Ollama and llama.cpp with micromamba. Install it first.")
            create = ["micromamba", "create", "--yes", "--prefix", program.parents[1], "--override-channels"]
            subprocess.run([*create, "--channel", "conda-forge", f"{package}=*=cpu*"], check=True)
    folder = HOME / "model"
    folder.mkdir(exist_ok=True)
    for name in (*FILES, *TOKENIZER):
        if not (folder / name).exists():
            print(f"Downloading {name}", file=sys.stderr)
            urllib.request.urlretrieve(f"{SOURCE}/{name}", HOME / "download")
            (HOME / "download").rename(folder / name)
    if not any(MANIFESTS.glob(f"*/library/{MODEL}/latest")):
        # One thread, because more of them stall on a busy machine.
        (HOME / "Modelfile").write_text(f"FROM {folder}\nPARAMETER num_thread 1\n")
        with ollama() as address:
            create = [OLLAMA, "create", MODEL, "--file", HOME / "Modelfile"]
            subprocess.run(create, env=_ollama_environment(address), check=True)


if __name__ == "__main__":
    set_up()
