"""Commands, each in a new process as a shell would start it, and the Python API."""

import asyncio
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.contenders import MODEL
from orchestration import Workflow
from orchestration.formats.export import FORMATS

from . import Operation, Sizes


class Files:
    """A workflow's file, its cases, and the log of a finished run."""

    def __init__(self, sizes: Sizes, model_url: str, folder: Path) -> None:
        self.sizes, self.folder, self.numbers = sizes, folder, count()
        self.model = {"base_url": model_url, "model": MODEL}
        self.file, self.log, self.cases = (folder / name for name in ("team.yaml", "run.jsonl", "cases.csv"))
        self.workflow = Workflow.parse(json.dumps(sizes.workflow() | {"variables": sizes.orders}))
        self.workflow.save(self.file)
        self.cases.write_bytes(sizes.cases_file())
        self.result = self.workflow.run(sizes.text, log=self.log, **self.model)

    def new(self, suffix: str = "") -> Path:
        return self.folder / f"{next(self.numbers)}{suffix}"


def _callsheet(*arguments: object, typed: str = "") -> None:
    program = Path(sys.executable).with_name("callsheet")
    done = subprocess.run([program, *map(str, arguments)], input=typed, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-200:])


def commands(files: Files) -> list[Operation]:
    file, text = files.file, files.sizes.text
    model = ["--base-url", files.model["base_url"], "--model", MODEL]

    def command(*arguments: object, typed: str = "") -> Callable[[], Callable[[], None]]:
        return lambda: partial(_callsheet, *arguments, typed=typed)

    def restore() -> Callable[[], None]:
        _callsheet("backup", "--with-key", backup := files.new(".zip"))
        return partial(_callsheet, "restore", backup, "--data", files.new())

    prepared = {
        "--help": command("--help"),
        "validate": command("validate", file),
        "run": command("run", file, "--input", text, *model),
        "run (rehearse)": command("run", file, "--input", text, "--rehearse"),
        "chat": command("chat", file, *model, typed=f"{text}\n"),
        "test": command("test", file, files.cases, *model),
        "view": command("view", file),
        "view (a run)": command("view", file, "--log", files.log),
        "export (python)": command("export", file, "--to", "python"),
        "export (svg)": command("export", file, "--to", "svg"),
        "import": command("import", file),
        "token": command("token"),
        "backup": lambda: partial(_callsheet, "backup", files.new(".zip")),
        "restore": restore,
    }
    return [Operation(f"callsheet {name}", prepare) for name, prepare in prepared.items()]


def python(files: Files) -> list[Operation]:
    text, source, model, result = files.sizes.text, files.file.read_text(), files.model, files.result
    calls: dict[str, Callable[[Workflow], object]] = {
        "Workflow.load": lambda _: Workflow.load(files.file),
        "Workflow.parse": lambda _: Workflow.parse(source),
        "workflow.check": Workflow.check,
        "workflow.wire": lambda workflow: workflow.wire("sequential"),
        "workflow.save": lambda workflow: workflow.save(files.new(".yaml")),
        "workflow.run": lambda workflow: workflow.run(text, log=files.new(".jsonl"), **model),
        "workflow.run (rehearse)": lambda workflow: workflow.run(text, rehearse=True),
        "workflow.run (resume)": lambda workflow: workflow.run(resume=result, **model),
        "workflow.arun": lambda workflow: asyncio.run(workflow.arun(text, **model)),
        "workflow.stream": lambda workflow: list(workflow.stream(text, **model)),
        "chat.send": lambda workflow: workflow.chat(**model).send(text),
        "result.flow": lambda _: result.flow("detailed"),
        "result.all_messages": lambda _: result.all_messages(),
        "result.to_data": lambda _: result.to_data(),
        **{f"workflow.export ({format})": partial(Workflow.export, format=format) for format in FORMATS},
    }
    return [
        Operation(name, lambda call=call: partial(call, Workflow.parse(source)))
        for name, call in calls.items()
    ]
