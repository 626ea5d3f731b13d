"""agentlink's MCP server, which gives agents tools such as `ask_session`, `search` and `recall`."""
