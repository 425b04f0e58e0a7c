"""Calls a user's own function, whether it is plain or asynchronous."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any


async def invoke(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """A plain function gets a thread, so that it holds up no other agent and can itself run a workflow."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments, **named)
    result = await asyncio.to_thread(function, *arguments, **named)
    return await result if inspect.isawaitable(result) else result
