"""JSON-RPC and MCP. `protocol` does no I/O; `stdio` is the loop around it."""
