"""Tells which library a program is written for, and reads it."""

from collections.abc import Callable

from ..reading import BadFile, Loaded
from . import choreo, collab, ours, squadria, troop
from .program import Program
from .reading import Reading

# Each says whether it found a team. They are tried in order, the imported libraries first.
READERS: dict[str, Callable[[Reading], bool]] = {
    "squadria": squadria.read,
    "pydantic_collab": collab.read,
    "choreo_mini": choreo.read,
    "orchestration": ours.read,
    "troop": troop.read,
    "swarm": troop.read,
}


FRAMEWORKS = {"langgraph", "agents", "crewai", "autogen", "autogen_agentchat", "pydantic_ai"}


def parse(text: str) -> Loaded:
    try:
        program = Program(text)
        imported = [read for package, read in READERS.items() if package in program.packages]
        # A piece pasted without its imports is told by what it builds.
        readers = imported or ([] if program.packages & FRAMEWORKS else list(READERS.values()))
        loaded = _first_found(program, readers)
        if loaded is None:
            program.follow_unused_functions()
            loaded = _first_found(program, readers)
    except RecursionError:
        raise BadFile("This program is nested too deeply to be read.") from None
    if loaded is None:
        raise BadFile(
            "No team of agents was found in this program. Callsheet reads Python written for itself, "
            "squadria, troop, pydantic-collab or choreo-mini."
        )
    return loaded


def _first_found(program: Program, readers: list[Callable[[Reading], bool]]) -> Loaded | None:
    for read in readers:
        if read(reading := Reading(program)):
            return reading.finish()
    return None
