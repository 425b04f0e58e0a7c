"""A workflow being put together from another system's file, with the report of what was left out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from orchestration.spec import MAX_NODES
from orchestration.spec.names import UNUSABLE_AS_NAMES

from .reading import BadFile, Loaded, located
from .yaml_file import from_data

# Besides the engine's own names, those that generated scripts and conditions use.
TAKEN_NAMES = UNUSABLE_AS_NAMES | {
    "workdir",
    "variables",
    "main",
    "json",
    "re",
    "math",
    "len",
    "str",
    "list",
    "range",
}
PROVIDER_OF_MODEL = {"gpt": "openai", "o1": "openai", "o3": "openai", "o4": "openai", "claude": "anthropic"}
PROVIDER_OF_MODEL |= {"gemini": "gemini", "mistral": "mistral"}
PROVIDER_SPELLINGS = {
    "google-gla": "gemini",
    "google": "gemini",
    "ollama_chat": "ollama",
    "openai-responses": "openai",
}
PROVIDER_OF_HOST = {
    "api.openai.com": "openai", "api.anthropic.com": "anthropic", "api.groq.com": "groq",
    "api.mistral.ai": "mistral", "openrouter.ai": "openrouter", "localhost:11434": "ollama",
    "127.0.0.1:11434": "ollama",
}  # fmt: skip


class Slot(NamedTuple):
    """A place in a text that is filled in during the run."""

    expression: str


def template(*pieces: str | Slot) -> str:
    """A template in which the slots are filled and all other text, braces too, stays as it is."""
    written, text = [], ""
    for piece in (*pieces, None):
        if isinstance(piece, str):
            text += piece
            continue
        opens_tag = r"\{(?=[{%#]|\Z)" if piece else r"\{(?=[{%#])"
        written += [re.sub(opens_tag, '{{ "{" }}', text), f"{{{{ {piece.expression} }}}}" if piece else ""]
        text = ""
    return "".join(written)


class Draft:
    def __init__(self, **settings: Any) -> None:
        self.data: dict[str, Any] = settings
        self.nodes: dict[str, dict[str, Any]] = {}
        self.notes: list[str] = []
        self.taken = set(TAKEN_NAMES)
        self._uses: Counter[str] = Counter()

    def note(self, sentence: str, line: int | None = None) -> None:
        self.notes.append(located(sentence, line))

    def new_name(self, wanted: str, fallback: str = "step") -> str:
        """A name like `wanted` that templates can use, and that nothing else has."""
        plain = unicodedata.normalize("NFKD", wanted).encode("ascii", "ignore").decode()
        base = re.sub(r"^[0-9_]+", "", "_".join(re.findall(r"[a-z0-9]+", plain.lower())))[:40] or fallback
        name = base
        while name in self.taken:
            self._uses[base] += 1
            name = f"{base}_{self._uses[base] + 1}"
        self.taken.add(name)
        return name

    def add(self, wanted_id: str, /, **fields: Any) -> str:
        return self.put(self.new_name(wanted_id, fields.get("kind", "agent")), fields)

    def put(self, node_id: str, fields: dict[str, Any]) -> str:
        if len(self.nodes) >= MAX_NODES:
            raise BadFile(f"This makes more than {MAX_NODES:,} nodes, which is the limit for a workflow.")
        self.taken.add(node_id)
        self.nodes[node_id] = {key: value for key, value in fields.items() if value is not None}
        if fields.get("name") == node_id:
            del self.nodes[node_id]["name"]
        return node_id

    def link(self, source: str, target: str, kind: str = "then", /, **fields: Any) -> None:
        self.nodes[source].setdefault(kind, []).append({"to": target, **fields})

    def chain(self, node_ids: Iterable[str]) -> None:
        for source, target in pairwise(node_ids):
            self.link(source, target)

    def preset(self, model: str, address: str = "", line: int | None = None, **settings: Any) -> str:
        """The name of a preset for a model written as gpt-4o, openai/gpt-4o or openai:gpt-4o."""
        if address:
            connection = self._connection_at(address, line)
        elif found := re.fullmatch(
            r"([a-z_-]+)/(.+)|(openai[a-z-]*|anthropic|google[a-z-]*|groq|mistral|ollama|openrouter|bedrock|azure|deepseek):(.+)",
            model,
        ):
            provider, model = found[1] or found[3], found[2] or found[4]
            connection = PROVIDER_SPELLINGS.get(provider, provider)
        else:
            connection = PROVIDER_OF_MODEL.get(model.split("-")[0], "")
        preset = {"connection": connection, "model": model, **settings}
        models = self.data.setdefault("models", {})
        name = next((name for name, other in models.items() if other == preset), None)
        if name is None:
            name = model[:100] or "main"
            name = f"{name} {len(models) + 1}" if name in models else name
            models[name] = preset
        return str(name)

    def _connection_at(self, address: str, line: int | None) -> str:
        found = re.match(r"(?:\w+://)?(?:[^/@]*@)?([^/?#]*)", address)
        host = found[1] if found else ""
        if host not in PROVIDER_OF_HOST:
            self.note(
                f"A workflow holds no addresses. Add a connection called “{host}” for this model.", line
            )
        return PROVIDER_OF_HOST.get(host, host)

    def as_data(self) -> dict[str, Any]:
        return {key: value for key, value in self.data.items() if value is not None} | {"nodes": self.nodes}

    def finish(self) -> Loaded:
        workflow, notes = from_data(self.as_data())
        return Loaded(workflow, list(dict.fromkeys(self.notes + notes)))
