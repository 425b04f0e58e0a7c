"""What the readers of every library's programs share: plain values, models, and the report by line."""

from collections.abc import Iterable
from typing import Any

from ..draft import Draft, template
from ..keys import KEY_NAME, WHERE_KEYS_GO
from ..reading import MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES, TOO_DEEP, BadFile, Loaded
from .expressions import PLAIN
from .program import Program
from .values import Definition, Made, Text

WITHOUT_EFFECT = {"verbose", "trace_level", "debug", "stream", "enable_profiling"}
MODEL_SETTINGS = (
    "temperature",
    "timeout",
    "max_tokens",
    "top_p",
    "frequency_penalty",
    "presence_penalty",
    "stop",
)


class Reading:
    def __init__(self, program: Program) -> None:
        self.program, self.draft = program, Draft()
        self.ids: dict[Made, str] = {}
        self.tools: dict[Definition, str] = {}
        self._read: dict[Made, None] = {}

    def unreadable(self, what: str, value: Any, line: int) -> None:
        sentence = f"{what} cannot be read without running the program, so it was left out."
        self.draft.note(sentence, getattr(value, "line", 0) or line)

    def plain(self, made: Made, name: str, place: int | None = None) -> Any:
        """An argument as plain data, or None, with a note, if it cannot be read."""
        self._read[made] = None
        value = made.get(name, place)
        if (obstacle := self.obstacle_in(value)) is None:
            return value
        self.unreadable(f"“{name}”", obstacle, made.line)
        return None

    def obstacle_in(self, value: Any, depth: int = 0) -> Any:
        """The first thing in a value that is not plain data."""
        self.program.spend(
            1 + (len(value) * MAX_VALUES / MAX_FILE_BYTES if isinstance(value, str) else 0), None
        )
        if depth > MAX_DEPTH:
            raise BadFile(TOO_DEEP)
        if not isinstance(value, dict | list | tuple):
            return None if isinstance(value, PLAIN) else value
        found = (
            self.obstacle_in(item, depth + 1)
            for item in (value.values() if isinstance(value, dict) else value)
        )
        return next((obstacle for obstacle in found if obstacle is not None), None)

    def text(self, made: Made, name: str, place: int | None = None) -> str:
        value = self.plain(made, name, place)
        return (
            "\n".join(map(str, value))
            if isinstance(value, list | tuple)
            else ""
            if value is None
            else str(value)
        )

    def words(self, made: Made, name: str, place: int | None = None) -> str:
        """An argument as a template that gives the same text."""
        value = made.get(name, place)
        return template(*value.pieces) if isinstance(value, Text) else template(self.text(made, name, place))

    def each(self, made: Made, name: str, place: int | None = None) -> list[Any]:
        self._read[made] = None
        value = made.get(name, place)
        return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]

    def objects(self, made: Made, name: str, place: int | None, *kinds: str) -> list[Made]:
        found = []
        for value in self.each(made, name, place):
            if isinstance(value, Made) and value.kind in kinds:
                found.append(value)
            else:
                self.unreadable(f"Part of “{name}”", value, made.line)
        return found

    def model_of(self, made: Made, name: str = "llm", default: str = "") -> str | None:
        """The preset for an argument that is a model's name or an LLM(...)."""
        llm = made.get(name)
        if isinstance(llm, str):
            return self.draft.preset(llm)
        if not (isinstance(llm, Made) and llm.kind == "LLM"):
            if llm is not None:
                self.draft.note(
                    "This model is the program's own code. Choose a connection instead.",
                    getattr(llm, "line", made.line),
                )
            return None
        settings = {key: value for key in MODEL_SETTINGS if (value := self.plain(llm, key)) is not None}
        if extra := self.plain(llm, "custom_params"):
            settings["extra"] = extra
        if getattr(llm.keywords.get("client"), "kind", "") == "LiteLLMClient":
            llm.get("client")
        model = self.text(llm, "model", 0 if llm.package == "squadria" else None) or default
        return self.draft.preset(
            model, self.text(llm, "base_url") or self.text(llm, "endpoint"), llm.line, **settings
        )

    def only_last(self, candidates: Iterable[Made], what: str) -> Made:
        *others, last = candidates
        for other in others:
            self.draft.note(
                f"This {what} was left out: a workflow holds one, and the last was imported.", other.line
            )
        return last

    def finish(self) -> Loaded:
        for line in self.program.doubtful_lines:
            self.draft.note(
                "Whether this runs, and how often, is not known. It was read as running once.", line
            )
        for made in self._read:
            for name in [name for name in made.keywords if name not in made.used | WITHOUT_EFFECT]:
                if name == "**":
                    self.unreadable("What follows **", made.keywords[name], made.line)
                elif KEY_NAME.fullmatch(name) or name == "headers":
                    self.draft.note(f"“{name}” was left out. {WHERE_KEYS_GO}", made.line)
                else:
                    self.draft.note(f"“{name}” of {made.kind} was left out.", made.line)
        return self.draft.finish()
