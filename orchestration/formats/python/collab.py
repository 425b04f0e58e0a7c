"""pydantic-collab's Collab, with its pipeline, star and mesh."""

import ast
from itertools import pairwise, permutations
from typing import Any

from orchestration.spec import MAX_ARROWS
from orchestration.spec.base import as_list
from orchestration.wording import suggestion

from ..reading import BadFile
from .reading import Reading
from .scripts import add_tool, copy_of
from .values import Function, Made

PIPELINES = ("PiplineCollab", "PipelineCollab", "ForwardHandoffCollab")
TRAVELS = {"force": "always", "disallow": "never", "allow": "agent_decides"}
WHAT_TRAVELS = {
    "include_conversation": ("conversation", "allow"),
    "include_thinking": ("thinking", "disallow"),
    "include_handoff": ("notes", "allow"),
    "include_tool_calls_with_callee": ("earlier_calls", "allow"),
}
CARRIES = {"only_str": "text", "only_original": "fields", "str_or_original": "either"}


def read(reading: Reading) -> bool:
    collabs = reading.program.find("Collab", "StarCollab", "MeshCollab", *PIPELINES)
    if collabs:
        _Collab(reading, reading.only_last(collabs, "team")).convert()
    return bool(collabs)


class _Collab:
    def __init__(self, reading: Reading, collab: Made) -> None:
        self.reading, self.draft, self.collab = reading, reading.draft, collab
        self.by_name: dict[str, str] = {}
        self.members: dict[str, Made | None] = {}
        self.model = reading.model_of(collab, "model")

    def convert(self) -> None:
        reading, collab, data = self.reading, self.collab, self.draft.data
        for entry in reading.each(collab, "agents", 0):
            self.add_member(entry)
        for name in ("starting_agent", "router_agent", "final_agent"):
            if isinstance(entry := collab.get(name), Made | tuple) and self.known(entry) is None:
                self.add_member(entry)
        team = list(self.members)
        start = self.named(collab.get("router_agent") or collab.get("starting_agent"), collab) or next(
            iter(team), ""
        )
        self.wire(team, start)
        final = self.named(collab.get("final_agent"), collab)
        data |= {
            "name": reading.text(collab, "name"),
            "preamble": reading.words(collab, "instructions"),
            "start": [start] if start else [],
        }
        data["limits"] = {
            "handoffs": reading.plain(collab, "max_handoffs"),
            "call_depth": reading.plain(collab, "max_agent_call_depth"),
        }
        if collab.kind in PIPELINES and data["limits"]["handoffs"] is None:
            data["limits"]["handoffs"] = max(10, len(team) - 1)
        data["teamwork"] = self.teamwork() | {"final_agent": final}
        for node_id in team:
            node = self.draft.nodes[node_id]
            node["parallel_calls"] = reading.plain(collab, "allow_parallel_agent_calls")
            node["must_hand_off"] = bool(node.get("handoffs")) and node_id != final
        self.add_tools(team)
        for run in reading.program.find("run", "run_sync"):
            if run.owner is collab and isinstance(request := run.get("query", 0), str):
                data.setdefault("sample_input", request)

    def add_member(self, entry: Any) -> None:
        reading = self.reading
        member: Made | None = None
        description = ""
        match entry:
            case (Made(kind="Agent") as agent, str(description)):
                pass
            case Made(kind="Agent") as agent:
                pass
            case Made(kind="CollabAgent") as member:
                inner = member.get("agent", 0)
                agent = inner if isinstance(inner, Made) and inner.kind == "Agent" else member
                description = reading.text(member, "description", 1)
            case _:
                reading.unreadable("One of the agents", entry, self.collab.line)
                return
        name = (
            (member and reading.text(member, "name"))
            or reading.text(agent, "name")
            or agent.variable
            or "Agent"
        )
        if name in self.by_name:
            raise BadFile(f"Two agents are called “{name}”. Rename one.", agent.line)
        agent.keywords.setdefault("model", agent.get("model", 0) if agent is not member else None)
        tools = reading.each(agent, "builtin_tools")
        if any(getattr(tool, "kind", "") != "WebSearchTool" for tool in tools):
            self.draft.note("Of the built-in tools, only web search is imported.", agent.line)
        memory = reading.plain(member, "memory") if member else None
        memory = memory if isinstance(memory, dict) else dict.fromkeys(as_list(memory), "rw")
        node_id = self.draft.add(
            name,
            name=name,
            description=description,
            instructions="\n\n".join(
                filter(None, [reading.words(agent, "system_prompt"), reading.words(agent, "instructions")])
            ),
            model=self.model or reading.model_of(agent, "model"),
            web_search=any(getattr(tool, "kind", "") == "WebSearchTool" for tool in tools),
            memories={key: "write" if "w" in str(access) else "read" for key, access in memory.items()},
        )
        self.by_name[name] = reading.ids[agent] = reading.ids[member or agent] = node_id
        self.members[node_id] = member

    def known(self, entry: Any) -> str | None:
        key = entry[0] if isinstance(entry, tuple) and entry else entry
        return (
            self.by_name.get(key)
            if isinstance(key, str)
            else self.reading.ids.get(key)
            if isinstance(key, Made)
            else None
        )

    def named(self, entry: Any, user: Made) -> str | None:
        if (node_id := self.known(entry)) or entry is None:
            return node_id
        if isinstance(entry, str):
            raise BadFile(f"There is no agent called “{entry}”.{suggestion(entry, self.by_name)}", user.line)
        self.reading.unreadable("Which agent is meant here", entry, user.line)
        return None

    def wire(self, team: list[str], start: str) -> None:
        kind, link = self.collab.kind, self.draft.link
        if kind in PIPELINES:
            for source, target in pairwise(dict.fromkeys([start, *team])):
                link(source, target, "handoffs")
        elif kind == "MeshCollab" and len(team) * (len(team) - 1) > MAX_ARROWS:
            raise BadFile(
                f"This mesh has more than {MAX_ARROWS:,} arrows, which is the limit.", self.collab.line
            )
        elif kind != "Collab":
            pairs = (
                permutations(team, 2)
                if kind == "MeshCollab"
                else ((start, spoke) for spoke in team if spoke != start)
            )
            for source, target in pairs:
                link(source, target, "calls")
        for source, member in self.members.items():
            for keyword, arrow, place in (("agent_calls", "calls", 2), ("agent_handoffs", "handoffs", 3)):
                for entry in self.reading.each(member, keyword, place) if member and kind == "Collab" else ():
                    if member and (found := self.named(entry, member)):
                        link(source, found, arrow)

    def teamwork(self) -> dict[str, Any]:
        reading, collab = self.reading, self.collab
        given = [
            one
            for name in ("collab_settings", "swarm_settings")
            for one in reading.objects(collab, name, None, "CollabSettings")
        ]

        def setting(name: str) -> Any:
            return reading.plain(given[0], name) if given else None

        teamwork: dict[str, Any] = {
            "show_topology": setting("include_topology_in_prompt"),
            "hand_back": reading.plain(collab, "allow_back_handoff"),
        }
        for theirs, (ours, default) in WHAT_TRAVELS.items():
            word = str(setting(theirs) or default)
            teamwork[ours] = TRAVELS.get(word, word)
        return teamwork | {"carries": CARRIES.get(str(setting("output_restrictions")))}

    def add_tools(self, team: list[str]) -> None:
        reading = self.reading
        for owner, users in [
            (self.collab, team),
            *((made, [node_id]) for made, node_id in reading.ids.items()),
        ]:
            for tool in reading.each(owner, "tools"):
                self.add_tool(tool.get("function", 0) if isinstance(tool, Made) else tool, users, owner.line)
        for made in reading.program.find("tool", "tool_plain", "system_prompt", "instructions"):
            if made.owner is not self.collab and not (
                isinstance(made.owner, Made) and made.owner in reading.ids
            ):
                continue
            if not made.kind.startswith("tool"):
                reading.unreadable("What this function adds to the instructions", made, made.line)
                continue
            named = [found for entry in reading.each(made, "agents") if (found := self.named(entry, made))]
            users = named or (team if made.owner is self.collab else [reading.ids[made.owner]])
            self.add_tool(made.decorates or made.get("func", 0), users, made.line, made.kind == "tool")

    def add_tool(self, function: Any, users: list[str], line: int, takes_context: bool = False) -> None:
        if not isinstance(function, Function):
            self.reading.unreadable("This tool", function, line)
            return
        main = copy_of(function, "main")
        if takes_context or any("RunContext" in ast.unparse(first) for first in main.args.args[:1]):
            del main.args.args[:1]
        tool_id = add_tool(self.reading, function, main)
        for user in users:
            self.draft.link(user, tool_id, "calls")
