"""A minimal MCP (JSON-RPC) server. `protocol` maps requests to replies, and `stdio` does the reading and writing."""
