"""An MCP server written with the official SDK. It speaks on stdio; tests also serve it over HTTP."""

import asyncio
import os
from pathlib import Path

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import StrictInt


def build():
    server = MCPServer("notes", log_level="CRITICAL")
    notes = []

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool()
    def remember(note: str) -> list[str]:
        """Keep a note, and give all the notes so far."""
        notes.append(note)
        return notes

    @server.tool()
    def refuse() -> str:
        raise ToolError("The notebook is locked.")

    @server.tool()
    def variable(name: str) -> str:
        return os.environ.get(name, "unset")

    @server.tool()
    def picture() -> Image:
        return Image(data=b"picture", format="png")

    @server.tool()
    def repeat(times: int) -> str:
        return "x" * times

    @server.tool()
    async def hang(pid_file: str) -> str:
        Path(pid_file).write_text(f"{os.getpid()}\n")
        await asyncio.sleep(100)
        return "late"

    return server


def label(text: str | None = None, times: StrictInt | None = None) -> str:
    return text * times


if __name__ == "__main__":
    server = build()
    server.add_tool(lambda: os._exit(3), name="crash")
    server.add_tool(label)
    print("Notes server, ready.", flush=True)
    server.run()
