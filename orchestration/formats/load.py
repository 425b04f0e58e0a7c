"""Reads a workflow with all that it refers to. Nothing is executed, and nothing is fetched."""

from collections.abc import Mapping
from pathlib import Path

from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec

from . import yaml_file
from .bundle import bundle, references
from .folders import Disk, Folder, Upload, read_bytes
from .reading import BadFile, Loaded, decode


def load(path: Path | str, *, workdir: Path | str | None = None) -> Loaded:
    path = Path(path)
    folder = Disk([path.parent, *([Path(workdir)] if workdir else [])])
    return _assemble(folder, path.name, decode(read_bytes(path), path.name))


def read(files: Mapping[str, bytes]) -> Loaded:
    upload = Upload(files)
    name = next(iter(upload.files))
    return _assemble(upload, name, upload.text(name))


def _assemble(folder: Folder, name: str, text: str) -> Loaded:
    notes: list[str] = []

    def read_workflow(name: str, text: str | None = None) -> WorkflowSpec:
        try:
            loaded = yaml_file.parse(folder.text(name) if text is None else text)
        except BadFile as error:
            raise error.within(name) from None
        notes.extend(loaded.notes)
        for reference in list(references(loaded.workflow)):
            if not (found := folder.find(reference.name, name)):
                raise BadInput(f"In “{reference.user}”: “{reference.name}” was not found.")
            setattr(reference.part, reference.attribute, found)
        return loaded.workflow

    return Loaded(bundle(read_workflow(name, text), folder.text, read_workflow), notes)
