"""What a run can do outside a model: sandboxed Python, host programs, the web, MCP and coding agents."""

from . import pools


async def close() -> None:
    """Frees the sandbox workers and connections that the running event loop has opened."""
    await pools.close()
