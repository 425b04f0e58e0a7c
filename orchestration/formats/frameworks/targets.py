"""The frameworks, and the versions that the exports are tested with."""

from typing import NamedTuple


class Target(NamedTuple):
    key: str
    label: str
    packages: tuple[str, ...]
    # Set before the framework is imported, unless the environment says otherwise.
    quiet: dict[str, str] = {}


OPENAI = "openai==3.77.0"
TARGETS = {
    "langgraph": Target(
        "langgraph", "LangGraph", ("langchain==1.7.1", "langchain-openai==1.8.11", "langgraph==1.3.6", OPENAI)
    ),
    "openai-agents": Target("openai_agents", "the OpenAI Agents SDK", ("openai-agents==0.30.0", OPENAI)),
    "crewai": Target(
        "crewai",
        "CrewAI",
        ("crewai==1.15.56", "openai==2.54.0"),
        {
            "CREWAI_DISABLE_TELEMETRY": "true",
            "CREWAI_DISABLE_VERSION_CHECK": "true",
            "CREWAI_TRACING_ENABLED": "false",
        },
    ),
    "autogen": Target(
        "autogen", "AutoGen", ("autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5", OPENAI)
    ),
}

# By the module that a fragment imports. Every framework brings pydantic itself.
EXTRAS = {
    "httpx2": "httpx2==2.18.4",
    "jsonschema": "jsonschema==4.26.0",
    "markdownify": "markdownify==1.2.4",
    "mcp": "mcp==2.4.1",
    "minijinja": "minijinja==3.1.0",
}
