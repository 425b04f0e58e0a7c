"""Reads a workflow in any format, with all that it refers to. Nothing is executed or fetched."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec

from .bundle import Reference, bundle, references
from .folders import Disk, Folder, Upload, is_zip, leaves, normal, read_bytes
from .keys import drop_keys
from .reading import BadFile, Loaded, decode
from .recognise import Source, choose, recognise


def load(
    path: Path | str,
    *,
    workdir: Path | str | None = None,
    preset: str | None = None,
    coding_agents: bool = True,
) -> Loaded:
    """`preset` and `coding_agents` are for sqrlly files, whose presets choose a coding agent."""
    path = Path(path)
    content = read_bytes(path)
    if is_zip(content):
        return read({path.name: content})
    top, name = path.parent.resolve(), path.name
    roots = [top]
    if workdir and top.is_relative_to(Path(workdir).resolve()):
        roots = [Path(workdir).resolve()]
        name = (top / name).relative_to(roots[0]).as_posix()
    elif workdir:
        roots.append(Path(workdir))
    return _Assembly(Disk(roots), preset, coding_agents).run([recognise(name, decode(content, name))])


def read(files: Mapping[str, bytes]) -> Loaded:
    """Reads an upload: one file, several, or zips."""
    upload = Upload(files)
    sources, notes = choose(upload)
    workflow, more = _Assembly(upload).run(sources)
    return Loaded(workflow, notes + more)


def default_workdir(path: Path | str) -> Path:
    """Where a file's programs work: in its folder, except that sqrlly's work where they are started."""
    path = Path(path).resolve()
    with suppress(BadInput):
        if (
            path.is_relative_to(Path.cwd())
            and recognise(path.name, decode(read_bytes(path), "")).format == "sqrlly"
        ):
            return Path.cwd()
    return path.parent


class _Assembly:
    def __init__(self, folder: Folder, preset: str | None = None, coding_agents: bool = True) -> None:
        self.folder, self.preset, self.coding_agents = folder, preset, coding_agents
        self.notes: list[str] = []
        self.paths: dict[str, str] = {}

    def run(self, sources: list[Source]) -> Loaded:
        workflow = bundle(self.workflow_in(sources), self.read_file, self.read_workflow)
        return Loaded(workflow, list(dict.fromkeys(self.notes)))

    def read_file(self, name: str) -> str | None:
        if name not in self.paths:
            return None
        content = self.folder.content(self.paths[name])
        # A compiled program stays where it is.
        if b"\0" in content[:8000] and not posixpath.splitext(name)[1]:
            return None
        return str(drop_keys(decode(content, name), self.notes, name))

    def read_workflow(self, name: str) -> WorkflowSpec:
        path = self.paths[name]
        return self.workflow_in([recognise(path, self.folder.text(path))])

    def workflow_in(self, sources: list[Source]) -> WorkflowSpec:
        source = sources[0]
        try:
            workflow, notes = self.parse(sources)
            for reference in list(references(workflow)):
                self.locate(reference, source)
        except BadFile as error:
            raise error.within(source.name) from None
        self.notes += notes
        return workflow

    def parse(self, sources: list[Source]) -> Loaded:
        source = sources[0]
        if source.format == "sqrlly":
            from .sqrlly import convert

            options = convert.Options(self.folder, self.preset, self.coding_agents)
            return convert.read(source.tree, source.name, options)
        if source.format in ("agents", "tasks"):
            from . import crewai

            return crewai.read(self.with_partner(sources))
        return source.parse()

    def with_partner(self, sources: list[Source]) -> list[Source]:
        """CrewAI keeps agents.yaml beside tasks.yaml, so naming one of them is enough."""
        partner = "tasks" if sources[0].format == "agents" else "agents"
        path = posixpath.join(posixpath.dirname(sources[0].name), f"{partner}.yaml")
        if len(sources) == 1 and self.folder.holds(path):
            found = recognise(path, self.folder.text(path))
            return [*sources, found] if found.format == partner else sources
        return sources

    def locate(self, reference: Reference, source: Source) -> None:
        """Finds what a field names, and renames it where the name would mean two files."""
        name, is_script = reference.name, reference.attribute == "script"
        if is_script and posixpath.isabs(name):
            return  # It belongs to the computer, and is neither read nor copied.
        find = self.folder.find if is_script else self.folder.require
        try:
            path = find(name, source.name, from_top=source.format == "sqrlly")
        except BadInput as error:
            raise BadFile(f"In “{reference.user}”: {error}") from None
        if path is None:
            self.notes.append(
                f"In “{reference.user}”: the script “{name}” was not found. {self.folder.remedy}"
            )
            return
        # A path written from a folder higher up stays so: that is where its programs will work.
        written = normal(name)
        keeps_name = (
            written.endswith(f"/{path}") and not leaves(written) and self.paths.get(written, path) == path
        )
        name = written if keeps_name else path
        self.paths[name] = path
        setattr(reference.part, reference.attribute, name)
