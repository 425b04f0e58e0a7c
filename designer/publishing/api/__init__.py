"""The ways in for programs: REST, OpenAI's chat protocol, and MCP."""
