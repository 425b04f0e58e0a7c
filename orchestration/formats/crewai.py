"""CrewAI's agents.yaml and tasks.yaml. Each task becomes a step, done by its agent."""

import re
from collections.abc import Iterable
from typing import Any

from orchestration.spec.base import as_list
from orchestration.wording import suggestion

from .draft import TAKEN_NAMES, Draft, Slot, template
from .keys import drop_keys
from .reading import BadFile, Loaded, located
from .recognise import Source
from .yaml_tree import is_nothing, line_of

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}")
AGENT_KEYS = {
    "role",
    "goal",
    "backstory",
    "llm",
    "max_iter",
    "max_execution_time",
    "max_retry_limit",
    "allow_delegation",
}
TASK_KEYS = {
    "name",
    "description",
    "expected_output",
    "agent",
    "context",
    "async_execution",
    "human_input",
    "markdown",
}
TASK_KEYS |= {"guardrail", "guardrail_max_retries"}
WITHOUT_EFFECT = {"verbose", "cache"}
MOST_CONTEXT = 20
ADVICE = {
    "tools": "Add each tool as a node that this agent calls.",
    "output_file": "The answer is in the run, where it can be downloaded.",
    "output_json": "Use “Answer in fields” instead.",
    "output_pydantic": "Use “Answer in fields” instead.",
}


def read(sources: Iterable[Source]) -> Loaded:
    """`sources` are a file of agents, a file of tasks, or both."""
    crew = _Crew()
    for source in sources:
        crew.add_file(source)
    return crew.convert()


class _Entry:
    def __init__(self, file: str, key: str, settings: Any) -> None:
        self.file, self.key = file, key
        if not isinstance(settings, dict):
            raise BadFile(f"“{key}” needs its settings on indented lines under it.", line_of(key), file)
        self.settings = {name: value for name, value in settings.items() if not is_nothing(value)}

    def text(self, name: str) -> str:
        value = self.settings.get(name, "")
        if not isinstance(value, str):
            problem = f"In “{self.key}”: “{name}” must be text. If it starts with {{, put it in quotes."
            raise BadFile(problem, line_of(value), self.file)
        return value.strip()

    def is_on(self, name: str) -> bool:
        return self.text(name).lower() in ("true", "yes", "on")

    @property
    def title(self) -> str:
        words = self.key.replace("_", " ")
        return words[:1].upper() + words[1:]


class _Crew:
    def __init__(self) -> None:
        self.draft = Draft(inputs={})
        self.agents: dict[str, _Entry] = {}
        self.tasks: dict[str, _Entry] = {}
        self.inputs: dict[str, str] = {}
        self.helpers: dict[str, str] = {}

    def add_file(self, source: Source) -> None:
        file, tree = source.name, source.tree
        entries, known = (self.agents, AGENT_KEYS) if source.format == "agents" else (self.tasks, TASK_KEYS)
        for key, settings in drop_keys(tree, self.draft.notes).items():
            entries[key] = entry = _Entry(file, key, settings)
            for name in entry.settings:
                if name not in known | WITHOUT_EFFECT:
                    advice = f" {ADVICE[name]}" if name in ADVICE else suggestion(name, known)
                    self.draft.notes.append(
                        located(f"“{name}” of “{key}” was left out.{advice}", line_of(name), file)
                    )
            for name in ("role", "goal", "backstory", "description", "expected_output"):
                for placeholder in PLACEHOLDER.findall(entry.text(name)):
                    self.declare(placeholder)

    def declare(self, placeholder: str) -> None:
        if placeholder == "input" or placeholder in self.inputs:
            return
        usable = placeholder.isidentifier() and placeholder not in TAKEN_NAMES
        self.inputs[placeholder] = name = placeholder if usable else self.draft.new_name(placeholder)
        self.draft.taken.add(name)
        self.draft.data["inputs"][name] = {"label": re.sub("[_-]", " ", placeholder).capitalize()}

    def filled(self, text: str) -> str:
        pieces = enumerate(PLACEHOLDER.split(text))
        return template(
            *(Slot(self.inputs.get(piece, piece)) if place % 2 else piece for place, piece in pieces)
        )

    def convert(self) -> Loaded:
        if not self.tasks:
            self.draft.note(
                "There was no tasks.yaml, so the agents are not joined. Import both files together."
            )
            for key in self.agents:
                self.helper(key)
        elif not self.agents:
            self.draft.note(
                "There was no agents.yaml, so the steps have no personas. Import both files together."
            )
        ids = {key: self.add_task(task) for key, task in self.tasks.items()}
        self.draft.nodes = {node_id: self.draft.nodes[node_id] for node_id in ids.values()} | self.draft.nodes
        self.wire(ids)
        for key, node_id in ids.items():
            agent = self.agent_of(self.tasks[key])
            if agent and agent.is_on("allow_delegation"):
                for other in [name for name in self.agents if name != agent.key]:
                    self.draft.link(node_id, self.helper(other), "calls")
        busy = {task.text("agent") for task in self.tasks.values()} | self.helpers.keys()
        for key, agent in self.agents.items():
            if key not in busy and agent.text("role") not in busy:
                self.helper(key)
                self.draft.note(f"“{agent.title}” has no task, so no arrow leads to it yet.")
        return self.draft.finish()

    def agent_of(self, task: _Entry) -> _Entry | None:
        name = task.text("agent")
        if not (name and self.agents):
            return None
        agent = self.agents.get(name) or next(
            (one for one in self.agents.values() if one.text("role") == name), None
        )
        if agent is None:
            problem = f"In “{task.key}”: there is no agent called “{name}”.{suggestion(name, self.agents)}"
            raise BadFile(problem, line_of(task.settings["agent"]), task.file)
        return agent

    def agent_fields(self, agent: _Entry) -> dict[str, Any]:
        persona = {"title": self.filled(agent.text("role")), "objective": self.filled(agent.text("goal"))}
        return {
            "description": agent.text("role"),
            "persona": persona,
            "instructions": self.filled(agent.text("backstory")),
            "model": self.model_of(agent),
            "max_turns": agent.settings.get("max_iter"),
            "timeout": agent.settings.get("max_execution_time"),
            "retries": agent.settings.get("max_retry_limit"),
        }

    def model_of(self, agent: _Entry) -> str | None:
        llm = agent.settings.get("llm")
        if isinstance(llm, dict):
            entry = _Entry(agent.file, agent.key, llm)
            settings = {
                name: llm[name] for name in ("temperature", "max_tokens", "top_p", "timeout") if name in llm
            }
            return self.draft.preset(entry.text("model"), entry.text("base_url"), line_of(llm), **settings)
        return self.draft.preset(agent.text("llm")) if llm else None

    def helper(self, key: str) -> str:
        if key not in self.helpers:
            self.helpers[key] = self.draft.add(
                key, name=self.agents[key].title, **self.agent_fields(self.agents[key])
            )
        return self.helpers[key]

    def add_task(self, task: _Entry) -> str:
        agent = self.agent_of(task)
        if agent is None and len(self.agents) == 1:
            agent = next(iter(self.agents.values()))
        fields = self.agent_fields(agent) if agent else {}
        if agent is None and self.agents:
            fields["candidates"] = [self.helper(key) for key in self.agents]
            names = ", ".join(one.title for one in self.agents.values())
            question = f"“{task.title}” names no agent. Choose who does it: {names}."
            self.draft.notes.append(located(question, line_of(task.key), task.file))
        if criteria := task.text("guardrail"):
            fields["gate"] = {
                "judge": template(criteria),
                "retries": task.settings.get("guardrail_max_retries", 3),
            }
        expected = self.filled(task.text("expected_output")) + "\nWrite it in Markdown." * task.is_on(
            "markdown"
        )
        name = task.text("name") or task.title
        return self.draft.add(
            task.key,
            name=name,
            task=self.filled(task.text("description")),
            expected_output=expected,
            **fields,
        )

    def wire(self, ids: dict[str, str]) -> None:
        """Tasks run in order, except that neighbours marked async_execution run together."""
        draft = self.draft
        exits: dict[str, str] = {}
        last: list[str] = []
        running: list[str] = []
        for key, task in self.tasks.items():
            node_id = ids[key]
            together = task.is_on("async_execution")
            named = self.context_of(task, exits)
            waits_for = (
                list(dict.fromkeys(last + [one for one in named or [] if one in running]))
                if together
                else running or last
            )
            for source in waits_for:
                draft.link(source, node_id)
            if not waits_for:
                draft.data.setdefault("start", []).append(node_id)
            # A task that names no context sees all that came before it.
            seen = named if named is not None else waits_for if together else list(exits.values())
            if len(seen) > MOST_CONTEXT:
                seen = seen[-MOST_CONTEXT:]
                draft.note(f"Each task sees at most the {MOST_CONTEXT} answers before it.")
            if seen != waits_for:
                draft.nodes[node_id]["context"] = "\n\n".join(template(Slot(source)) for source in seen)
            exits[key] = node_id
            if task.is_on("human_input"):
                exits[key] = draft.add(
                    f"review {key}",
                    kind="person",
                    name=f"Review: {task.title}",
                    ask="Is this right? You can edit it.",
                )
                draft.link(node_id, exits[key])
            last, running = (last, [*running, exits[key]]) if together else ([exits[key]], [])

    def context_of(self, task: _Entry, earlier: dict[str, str]) -> list[str] | None:
        if "context" not in task.settings:
            return None
        names = as_list(task.settings["context"])
        for name in names:
            if not isinstance(name, str) or name not in earlier:
                problem = f"In “{task.key}”: its context “{name}” is not an earlier task."
                raise BadFile(problem + suggestion(str(name), earlier), line_of(name), task.file)
        return [earlier[name] for name in names]
