// Loads agentlink's plugin. `agentlink install` writes this file, and `agentlink uninstall` deletes it.
import { plugin } from "/path/to/agentlink/agents/opencode/server_plugin.mjs"

export const Agentlink = plugin({
  "hook": ["python3", "-I", "-S", "-c", "import sys; exec(open(sys.argv[1]).read())", "/path/to/agentlink/launch.py", "hook", "opencode"],
  "server": ["python3", "-I", "-S", "/path/to/agentlink/launch.py"],
  "ask": ["ask_session", "tell_session", "forget"]
})
