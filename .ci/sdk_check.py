"""Talks to the server that `install` registered, with a client that somebody else wrote: sdk_check.py CLAUDE_JSON"""

import asyncio
import json
import os
import sys
from pathlib import Path

import mcp


async def check(entry, handshake):
    server = mcp.StdioServerParameters(command=entry["command"], args=entry["args"], env=dict(os.environ))
    async with mcp.stdio_client(server) as streams, mcp.ClientSession(*streams) as session:
        await getattr(session, handshake)()
        names = [tool.name for tool in (await session.list_tools()).tools]
        result = await session.call_tool("list_sessions", {})
        assert "ask_session" in names and result.content[0].text.startswith("No sessions"), (names, result)
        print(f"the SDK speaks {session.protocol_version} with the server")


for handshake in ("initialize", "discover"):
    asyncio.run(check(json.loads(Path(sys.argv[1]).read_bytes())["mcpServers"]["agentlink"], handshake))
