"""Tells a file's format from its content, and which of several files is the workflow."""

import posixpath
import re
from typing import Any, Literal, NamedTuple

from . import yaml_file
from .folders import Upload
from .reading import BadFile, Loaded, without_fence
from .yaml_tree import read_tree

Kind = Literal["callsheet", "sqrlly", "agents", "tasks", "python", "mermaid", "dot", "unknown"]

OUR_KEYS = re.compile(r"^(callsheet|nodes)[ \t]*:", re.MULTILINE)
PYTHON = re.compile(
    r"^(from [\w.]+ import |import [\w.]+( as \w+|, .*)?[ \t]*(#.*)?$|class \w+\(.*\):|\w+ ?= ?[\w.]+\()",
    re.MULTILINE,
)
BUILDS_A_TEAM = re.compile(r"\b(Workflow|Squad|\w*Collab|Troop|Swarm|AgentNode|run_demo_loop)\(|\(Workflow\)")
# Between files that could each be the workflow, the earlier format wins.
PREFERENCE: tuple[Kind, ...] = ("callsheet", "sqrlly", "tasks", "agents", "python", "mermaid", "dot")
WORKFLOW_FILES = ("", ".yaml", ".yml", ".json", ".py", ".mmd", ".mermaid", ".dot", ".gv")
NOT_A_WORKFLOW = (
    "Callsheet reads its own YAML and Python, sqrlly, CrewAI, Mermaid, DOT, "
    "squadria, troop, pydantic-collab and choreo-mini."
)


class Source(NamedTuple):
    name: str
    format: Kind
    text: str
    tree: Any = None

    def parse(self) -> Loaded:
        """For the formats that need no other file."""
        if self.format == "python":
            from .python.reader import parse
        elif self.format == "mermaid":
            from .mermaid import parse
        elif self.format == "dot":
            from .dot import parse
        elif self.format == "callsheet" or self.tree is None:
            return yaml_file.from_data(self.tree)
        else:
            raise BadFile(f"This is not a workflow: it has no “nodes:”. {NOT_A_WORKFLOW}")
        return parse(self.text)


def recognise(name: str, text: str) -> Source:
    text = without_fence(text)
    if not OUR_KEYS.search(text) or name.endswith(".py"):
        from .dot import is_dot
        from .mermaid import is_mermaid

        if is_dot(text):
            return Source(name, "dot", text)
        if (PYTHON.search(text) and "```mermaid" not in text) or (
            name.endswith(".py") and not OUR_KEYS.match(text)
        ):
            return Source(name, "python", text)
        if is_mermaid(text):
            return Source(name, "mermaid", text)
    try:
        tree = read_tree(text)
    except BadFile as error:
        if PYTHON.search(text) and BUILDS_A_TEAM.search(text):
            return Source(name, "python", text)
        raise error.within(name) from None
    return Source(name, _kind_of_yaml(tree), text, tree)


def _kind_of_yaml(tree: Any) -> Kind:
    if not isinstance(tree, dict):
        return "unknown"
    if "nodes" in tree or "callsheet" in tree:
        return "sqrlly" if is_sqrlly(tree) else "callsheet"
    entries = [entry for entry in tree.values() if isinstance(entry, dict)]
    keys = {key for entry in entries for key, value in entry.items() if isinstance(value, str)}
    if keys & {"role", "backstory"}:
        return "agents"
    if keys & {"expected_output", "description"}:
        return "tasks"
    return "callsheet" if tree.keys() & {"name", "models", "start", "agents", "steps", "node"} else "unknown"


def is_sqrlly(tree: Any) -> bool:
    nodes = tree.get("nodes") if isinstance(tree, dict) and "callsheet" not in tree else None
    return isinstance(nodes, list) and any(isinstance(node, dict) and "id" in node for node in nodes)


def choose(upload: Upload) -> tuple[list[Source], list[str]]:
    """The file to start from (two, for CrewAI), and a note if others could have been meant."""
    if len(upload.files) == 1:
        return [recognise(name, upload.text(name)) for name in upload.files], []
    sources = _candidates(upload)
    best = next((kind for kind in PREFERENCE if any(source.format == kind for source in sources)), None)
    if best is None:
        raise BadFile(f"None of these files is a workflow. {NOT_A_WORKFLOW}")
    rivals = [source for source in sources if source.format == best]
    mentions = {source.name: set(re.findall(r"[\w.-]+", source.text)) for source in rivals}

    def rank(source: Source) -> tuple[bool, int, bool]:
        own = posixpath.basename(source.name)
        included = any(own in words for name, words in mentions.items() if name != source.name)
        return included, source.name.count("/"), not own.startswith(("workflow.", "main."))

    ranks = {source.name: rank(source) for source in rivals}
    main, *others = sorted(rivals, key=lambda source: ranks[source.name])
    unused = [source.name for source in others if not ranks[source.name][0]]
    notes = (
        [f"{main.name} was imported. Import these by themselves: {', '.join(unused[:10])}."] if unused else []
    )
    agents = [source for source in sources if best == "tasks" and source.format == "agents"]
    agents.sort(key=lambda source: posixpath.dirname(source.name) != posixpath.dirname(main.name))
    if agents and any(name.endswith(".py") for name in upload.files):
        notes.append(
            "The crew's Python was not read. Add its tools by hand, and check that its tasks run in order."
        )
    return [*agents[:1], main], notes


def _candidates(upload: Upload) -> list[Source]:
    """A broken file that looks like a workflow stops the import. Any other is passed over."""
    sources = []
    for name, content in upload.files.items():
        if posixpath.splitext(name)[1].lower() not in WORKFLOW_FILES:
            continue
        try:
            source = recognise(name, upload.text(name))
        except BadFile:
            if re.search(rb"^(callsheet|nodes|[ \t]+(role|expected_output)):", content, re.MULTILINE):
                raise
            continue
        if (
            BUILDS_A_TEAM.search(source.text)
            if source.format == "python"
            else source.format != "callsheet" or "nodes" in source.tree
        ):
            sources.append(source)
    return sources
